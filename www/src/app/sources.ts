// The logs that the address names, and the fields that they have in its time range.

import { html, nothing, type ReactiveControllerHost, type TemplateResult } from "lit";
import { live } from "lit/directives/live.js";
import { KerfError } from "../api/error.ts";
import { forget, keptNames } from "../api/kept.ts";
import { size } from "../api/size.ts";
import type { FieldList, FileLogs, Logs, TimeRange } from "../api/types.ts";
import { counted } from "../parts/format.ts";
import { type AnySource, Opener } from "../parts/opener.ts";
import { valueOf } from "../parts/part.ts";
import { prose, visible } from "../parts/text.ts";
import type { Account } from "./account.ts";
import { SOURCES, type State } from "./address.ts";

export class Sources {
  readonly opener: Opener;
  kept: string[] = [];
  fields?: FieldList | KerfError;
  /** The last files that were chosen. They stay, so that the back button can return to them. */
  #files?: { name: string; files: File[]; timezone: string };
  #opened?: string;
  #fieldsRange?: string;
  #findingFields?: AbortController;
  #keepError?: KerfError;
  readonly #host: ReactiveControllerHost;
  readonly #account: Account;

  constructor(host: ReactiveControllerHost, account: Account, onOpened: () => void) {
    this.#host = host;
    this.#account = account;
    this.opener = new Opener(host, onOpened);
    void this.#listKept();
  }

  get logs(): Logs | undefined {
    return this.opener.logs;
  }

  /** Takes files to open, and gives their name in the address. */
  choose(files: File[], timezone: string): string {
    const name = `${files[0]?.name ?? "no files"}${files.length > 1 ? ` and ${files.length - 1} more` : ""}`;
    [this.#files, this.#opened] = [{ name, files, timezone }, undefined];
    return name;
  }

  /** Opens the address's source, unless that is open. Returns whether it was. */
  follow(state: State): boolean {
    const source = this.#sourceOf(state);
    const id = JSON.stringify([source && SOURCES.map((key) => state[key]), source && "token" in source && source.token]);
    if (id === this.#opened && (this.logs || this.opener.isOpening)) return true;
    this.#opened = id;
    this.fields = this.#fieldsRange = this.#keepError = undefined;
    this.#findingFields?.abort();
    if (source) void this.opener.open(source);
    else this.opener.close();
    return false;
  }

  #sourceOf({ repository, src, kept, files }: State): AnySource | undefined {
    const { origin, token, repositories } = this.#account;
    if (repository !== undefined) return repositories && { endpoint: `${origin}/api/v1/repositories/${encodeURIComponent(repository)}`, token };
    if (src !== undefined) return { url: src };
    if (kept !== undefined) return { kept };
    return files !== undefined && files === this.#files?.name ? this.#files : undefined;
  }

  /** Finds the fields in a range, unless it has them and they are not wanted `afresh`. */
  findFields(range: TimeRange, afresh = false): void {
    if (!this.logs || (this.#fieldsRange === JSON.stringify(range) && !afresh)) return;
    this.#fieldsRange = JSON.stringify(range);
    this.#findingFields?.abort();
    const { signal } = (this.#findingFields = new AbortController());
    void this.logs.fields({ ...range, signal }).catch((thrown: unknown) => KerfError.from(thrown)).then((fields) => {
      if (!signal.aborted) this.fields = fields;
      this.#host.requestUpdate();
    });
  }

  async forget(name: string): Promise<void> {
    await forget(name);
    await this.#listKept();
  }

  async #listKept(): Promise<void> {
    this.kept = await keptNames().catch(() => []);
    this.#host.requestUpdate();
  }

  /** The list of all that can be opened. */
  picker(state: State, choose: (source: State) => void): unknown {
    const current = SOURCES.find((key) => state[key] !== undefined);
    const group = (label: string, key: (typeof SOURCES)[number], known: (string | undefined)[] = []): unknown => {
      const names = [...new Set([...known, state[key]])].filter((name) => name !== undefined);
      const option = (name: string): TemplateResult => html`<option value=${JSON.stringify({ [key]: name })} .selected=${live(key === current && name === state[key])}>${visible(name, 60)}</option>`;
      return names.length > 0 ? html`<optgroup label=${label}>${names.map(option)}</optgroup>` : nothing;
    };
    return html`<select aria-label="Logs" @change=${(event: Event) => choose(JSON.parse(valueOf(event)) as State)}>
      ${current ? nothing : html`<option value="{}" selected>No logs are open</option>`} ${group("Repositories", "repository", this.#account.repositories)}
      ${group("Static host", "src")} ${group("Files", "files", [this.#files?.name])} ${group("Kept on this device", "kept", this.kept)}
    </select>`;
  }

  /** How the open files were read, and the offer to keep them. */
  report(state: State, onKept: (name: string) => void): unknown {
    const [logs, name] = [this.logs as FileLogs | undefined, state.files];
    if (!logs?.report) return nothing;
    const { accepted, raw_bytes, formats, zones, warnings } = logs.report;
    const assumed = Object.keys(zones).filter((zone) => zone !== "own");
    const keep = async (as: string): Promise<void> => {
      this.#keepError = await logs.keep(as).then(() => undefined, (thrown: unknown) => KerfError.from(thrown));
      await this.#listKept();
      if (!this.#keepError) onKept(as);
    };
    return html`<div class="notice report">
        <p>Read ${counted(accepted, "event")} (${size(raw_bytes)}) as ${Object.keys(formats).join(", ") || "nothing"}${assumed.length > 0 ? `, taking times with no zone as ${assumed.join(", ")}` : ""}.</p>
        ${name === undefined ? nothing : html`<button @click=${() => keep(this.#freeName(name))}>Keep on this device</button>`}
      </div>
      ${warnings.map((warning) => html`<p class="notice">${prose(warning)}</p>`)}
      ${this.#keepError ? html`<p class="problem" role="alert">${prose(this.#keepError.message)}</p>` : nothing}`;
  }

  /** Many files are called `app.log`, and keeping one must not replace another. */
  #freeName(name: string, number = 1): string {
    const numbered = number > 1 ? `${name} (${number})` : name;
    return this.kept.includes(numbered) ? this.#freeName(name, number + 1) : numbered;
  }
}
