// The first screen: three ways to begin.

import { html, nothing, type TemplateResult } from "lit";
import type { FieldList } from "../api/types.ts";
import { fileButton } from "../parts/drop.ts";
import { prose, visible } from "../parts/text.ts";
import type { Account } from "./account.ts";
import type { State } from "./address.ts";
import { samples } from "./samples.ts";

export interface Welcome {
  account: Account;
  state: State;
  /** The name of the logs that are open, if any are. */
  opened?: string;
  isHidden: boolean;
  fields?: FieldList;
  kept: string[];
  run: (query: string) => void;
  openFiles: (files: File[]) => void;
  openSource: (source: State) => void;
  forget: (name: string) => void;
  signIn: (token: string, stays: boolean) => void;
}

const NO_REPOSITORIES = html`<section class="wide">
  <h2>No repositories yet</h2>
  <p>The first logs that you send to this Worker make one, and it will appear here. The commands are under “Connect a shipper”.</p>
</section>`;

function submitted(take: (field: (name: string) => string) => void): (event: SubmitEvent) => void {
  return (event) => {
    event.preventDefault();
    const data = new FormData(event.target as HTMLFormElement);
    take((name) => ((data.get(name) as string | null) ?? "").trim());
  };
}

export function welcome(context: Welcome): TemplateResult {
  const { account } = context;
  return html`<div class="welcome scroller" ?hidden=${context.isHidden}>
    <div class="cards">
      <p class="lead">Log search with no servers and no index.</p>
      ${account.hasWorker && !account.repositories ? signIn(context) : nothing} ${account.repositories?.length === 0 ? NO_REPOSITORIES : nothing}
      ${tryQuery(context)} ${dropFile(context)} ${connect(context)}
      <p class="keys muted"><kbd>/</kbd> goes to the query, <kbd>Enter</kbd> runs it, <kbd>Shift</kbd>+<kbd>Enter</kbd> starts a line, <kbd>Tab</kbd> completes, <kbd>Esc</kbd> cancels, and <kbd>j</kbd> and <kbd>k</kbd> move among events.</p>
    </div>
  </div>`;
}

function signIn({ account, signIn }: Welcome): TemplateResult {
  return html`<section class="wide">
    <h2>Sign in</h2>
    <p>Use the admin token that <code>scripts/dev</code> or <code>scripts/deploy</code> printed. Files need none.</p>
    <form @submit=${submitted((field) => signIn(field("token"), field("stays") !== ""))}>
      <input type="password" name="token" aria-label="Token" placeholder="Token" autocomplete="current-password" required />
      <label><input type="checkbox" name="stays" /> Stay signed in on this device</label>
      <button class="primary">Sign in</button>
    </form>
    ${account.error ? html`<p class="problem" role="alert">${prose(account.error.message)}</p>` : nothing}
  </section>`;
}

function tryQuery({ opened, fields, run }: Welcome): TemplateResult {
  const sample = ([query, lesson]: [string, string]): TemplateResult =>
    html`<li><button ?disabled=${opened === undefined} @click=${() => run(query)}><code>${query}</code><span class="muted">${lesson}</span></button></li>`;
  return html`<section class="wide">
    <h2>Try a query</h2>
    <p>${opened === undefined ? "Once some logs are open, these will run on them." : html`These run on <strong>${visible(opened)}</strong>.`} Steps are joined with <code>|</code>, as in LogScale.</p>
    <ul class="samples">${samples(fields).map(sample)}</ul>
  </section>`;
}

function dropFile({ state, opened, kept, openFiles, openSource, forget }: Welcome): TemplateResult {
  const keptItem = (name: string): TemplateResult =>
    html`<li><button @click=${() => openSource({ kept: name, q: "" })}>${visible(name)}</button> <button aria-label="Forget ${visible(name)}" @click=${() => forget(name)}>Forget</button></li>`;
  return html`<section>
    <h2>Drop a file</h2>
    <p>JSON, logfmt, access logs, syslog, CSV or plain text, also in gzip or zstd. It is searched on this device, and never uploaded.</p>
    <div class="drop">
      <p>${state.files !== undefined && opened === undefined ? `This search was of ${visible(state.files)}. Drop it here again, or` : "Drop files or a folder anywhere, or"}</p>
      ${fileButton("Choose files", openFiles)}
    </div>
    ${kept.length > 0 ? html`<h3>Kept on this device</h3><ul class="kept">${kept.map(keptItem)}</ul>` : nothing}
    <h3>Or open a repository on a static host</h3>
    <form @submit=${submitted((field) => openSource({ src: field("src"), q: "" }))}>
      <input name="src" aria-label="The repository's address" placeholder="https://example.com/logs/" required />
      <button>Open</button>
    </form>
  </section>`;
}

function connect({ account, state }: Welcome): TemplateResult {
  const origin = account.hasWorker ? account.origin : "https://YOUR-WORKER";
  // It goes into a command, so a link may not choose just any text for it.
  const name = /^\w[\w.-]*$/.test(state.repository ?? "") ? (state.repository ?? "") : "app";
  const shippers = [
    ["Filebeat, Fluent Bit, Vector, Logstash, rsyslog", "/_bulk"],
    ["OpenTelemetry", "/v1/logs"],
    ["Splunk HEC", "/services/collector"],
    ["Loki", "/loki/api/v1/push"],
  ];
  return html`<section>
    <h2>Connect a shipper</h2>
    <p>${prose(account.hasWorker ? "With the admin token in " : "Deploy Kerf's Worker with `scripts/deploy`. Then, with its token in ")}<code>KERF_TOKEN</code>, send a file, or issue a token for a shipper:</p>
    <pre>kerf ingest ${origin}/${name} app.log\nkerf tokens create ${origin}/${name}</pre>
    <p>Point the shipper at <code>${origin}</code>. It speaks their protocols:</p>
    <dl>${shippers.map(([who, path]) => html`<dt>${who}</dt><dd><code>${path}</code></dd>`)}</dl>
    <p class="muted"><code>docs/shippers.md</code> has a configuration to paste for each.</p>
  </section>`;
}
