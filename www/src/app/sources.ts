// The logs that the address names, and the others that could be opened.

import { html, nothing, type ReactiveControllerHost, type TemplateResult } from "lit";
import { live } from "lit/directives/live.js";
import { forget, keptNames } from "../api/kept.ts";
import type { Logs } from "../api/types.ts";
import { type AnySource, Opener } from "../parts/opener.ts";
import { valueOf } from "../parts/part.ts";
import { visible } from "../parts/text.ts";
import type { Account } from "./account.ts";
import { SOURCES, type State } from "./address.ts";

export class Sources {
  readonly opener: Opener;
  kept: string[] = [];
  /** The last files that were chosen. They stay, so that the back button can return to them. */
  #files?: { name: string; files: File[]; timezone: string };
  #opened?: string;
  readonly #host: ReactiveControllerHost;
  readonly #account: Account;

  constructor(host: ReactiveControllerHost, account: Account, onOpened: () => void) {
    this.#host = host;
    this.#account = account;
    this.opener = new Opener(host, onOpened);
    void this.listKept();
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

  async forget(name: string): Promise<void> {
    await forget(name);
    await this.listKept();
  }

  async listKept(): Promise<void> {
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
}
