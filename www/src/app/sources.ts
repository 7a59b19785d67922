// The logs that the address names, and the others that could be opened.
//
// Logs that the user chooses are opened first, and go into the address only then. So a failure changes nothing.

import { html, nothing, type ReactiveControllerHost, type TemplateResult } from "lit";
import { live } from "lit/directives/live.js";
import { forget, keptNames } from "../api/kept.ts";
import type { AnySource } from "../api/options.ts";
import type { Logs } from "../api/types.ts";
import { Opener } from "../parts/opener.ts";
import { valueOf } from "../parts/part.ts";
import { visible } from "../parts/text.ts";
import type { Account } from "./account.ts";
import { SOURCES, type State, switchTo } from "./address.ts";
import { freeName, nameOfFiles } from "./names.ts";
import { addFileSetName, fileSetNames } from "./stored.ts";

export class Sources {
  readonly opener: Opener;
  kept: string[] = [];
  /** All that were opened in this page, by name, so that the back button can return to them. */
  readonly #fileSets = new Map<string, AnySource>();
  /** The id of the address's source. */
  #wanted?: string;
  /** Which logs the opener holds, and the last search of them. */
  #held?: { id: string; state: State };
  readonly #host: ReactiveControllerHost;
  readonly #account: Account;
  readonly #go: (changes: State) => void;

  /** `go` changes the address, and follows it even if it is the same. */
  constructor(host: ReactiveControllerHost, account: Account, go: (changes: State) => void) {
    this.#host = host;
    this.#account = account;
    this.#go = go;
    this.opener = new Opener(host, { onCancel: () => this.#goBack() });
    void this.listKept();
  }

  /** Those that the address names, once they are open. */
  get logs(): Logs | undefined {
    return this.#held?.id === this.#wanted ? this.opener.logs : undefined;
  }

  /** Opens the source that `state` names, and then goes to it. */
  choose(state: State): void {
    const [id, source] = [this.#idOf(state), this.#sourceOf(state)];
    if (source && id !== this.#held?.id) void this.opener.open(source, () => this.#enter(state));
    else this.#go(switchTo(state));
  }

  /** Reads files, and then searches them for `q`. */
  chooseFiles(files: File[], timezone: string, q: string): void {
    void this.opener.open({ files, timezone }, (source) => {
      const name = freeName(nameOfFiles(files), [...this.#fileSets.keys(), ...fileSetNames()]);
      this.#fileSets.set(name, source);
      addFileSetName(name);
      this.#enter({ files: name, q });
    });
  }

  /** Opens the address's source, unless that is open. */
  follow(state: State): void {
    const [id, source, earlier] = [this.#idOf(state), this.#sourceOf(state), this.#wanted];
    this.#wanted = id;
    if (this.logs) this.#held = { id, state };
    if (this.opener.isOpening && id === earlier) return;
    if (this.logs) {
      this.opener.abandon();
    } else if (source) {
      void this.opener.open(source, () => {
        this.#held = { id, state };
        this.#go({});
      });
    } else {
      this.#held = undefined;
      this.opener.close();
    }
  }

  #enter(state: State): void {
    this.#held = { id: this.#idOf(state), state };
    this.#go(switchTo(state));
  }

  /** The address must not go on naming logs that the user has stopped opening. */
  #goBack(): void {
    if (!this.logs) this.#go(switchTo(this.#held?.state ?? {}));
  }

  #idOf(state: State): string {
    return JSON.stringify([SOURCES.map((key) => state[key]), state.repository !== undefined && this.#account.repositories && this.#account.token]);
  }

  #sourceOf({ repository, src, kept, files }: State): AnySource | undefined {
    const { origin, token, repositories } = this.#account;
    if (repository !== undefined) return repositories && { endpoint: `${origin}/api/v1/repositories/${encodeURIComponent(repository)}`, token };
    if (src !== undefined) return { url: src };
    if (kept !== undefined) return { kept };
    return files === undefined ? undefined : this.#fileSets.get(files);
  }

  async forget(name: string): Promise<void> {
    await forget(name);
    await this.listKept();
  }

  async listKept(): Promise<void> {
    this.kept = await keptNames().catch(() => []);
    this.#host.requestUpdate();
  }

  /** The list of all that can be opened. */
  picker(state: State): unknown {
    const current = SOURCES.find((key) => state[key] !== undefined);
    const note = this.logs || this.opener.isOpening ? "" : " (not open)";
    const group = (label: string, key: (typeof SOURCES)[number], known: string[] = []): unknown => {
      const names = [...new Set([...known, state[key]])].filter((name) => name !== undefined);
      const option = (name: string): TemplateResult => {
        const isCurrent = key === current && name === state[key];
        return html`<option value=${JSON.stringify({ [key]: name })} .selected=${live(isCurrent)}>${visible(name, 60)}${isCurrent ? note : ""}</option>`;
      };
      return names.length > 0 ? html`<optgroup label=${label}>${names.map(option)}</optgroup>` : nothing;
    };
    return html`<select aria-label="Logs" @focus=${() => this.#account.relist()} @change=${(event: Event) => this.choose(JSON.parse(valueOf(event)) as State)}>
      ${current ? nothing : html`<option value="{}" .selected=${live(true)}>No logs are open</option>`} ${group("Repositories", "repository", this.#account.repositories)}
      ${group("Static host", "src")} ${group("Files", "files", [...this.#fileSets.keys()])} ${group("Kept on this device", "kept", this.kept)}
    </select>`;
  }
}
