// The app. The address holds the search, and everything else follows from it.

import { html, LitElement, nothing, type TemplateResult, unsafeCSS } from "lit";
import { customElement, query, state } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import { KerfError } from "../api/error.ts";
import type { Row, TimeRange } from "../api/types.ts";
import { OpenedFiles } from "../api/logs.ts";
import { acceptDrops, fileButton } from "../parts/drop.ts";
import { knownZone } from "../parts/format.ts";
import { valueOf } from "../parts/part.ts";
import { problem } from "../parts/problem.ts";
import "../parts/results.ts";
import { Runner } from "../parts/runner.ts";
import { sharedStyles } from "../parts/styles.ts";
import type { Pick } from "../parts/value.ts";
import { Account } from "./account.ts";
import { Address, SOURCES, type State, switchTo } from "./address.ts";
import styles from "./app.css?inline";
import "./around.ts";
import type { Companion, Subject } from "./companion.ts";
import "./download.ts";
import "./editor.ts";
import type { Editor } from "./editor.ts";
import editorStyles from "./editor.css?inline";
import { FieldFinder } from "./field-finder.ts";
import "./fields.ts";
import "./histogram.ts";
import "./history.ts";
import icon from "./icon.svg";
import { narrowed } from "./language.ts";
import "./report.ts";
import { Sources } from "./sources.ts";
import { addRecentQuery, recall, remember } from "./stored.ts";
import "./time-picker.ts";
import { welcome } from "./welcome.ts";
import welcomeStyles from "./welcome.css?inline";

const THEMES = { "light dark": "System", light: "Light", dark: "Dark" };
const SEARCH_KEYS = ["q", "start", "end"] as const;

@customElement("kerf-app")
export class App extends LitElement {
  static override styles = [sharedStyles, ...[styles, editorStyles, welcomeStyles].map((sheet) => unsafeCSS(sheet))];

  @state() private subject?: Subject;
  @state() private around?: Row;
  @state() private pickError?: KerfError;
  @state() private showsFields = false;
  @state() private theme = recall("theme") ?? "light dark";
  @query("kerf-editor") private editor!: Editor;

  readonly #account = new Account(this);
  readonly #address = new Address(this, (earlier, token) => void this.#arrive(earlier, token));
  readonly #sources = new Sources(this, this.#account, () => void this.#search());
  readonly #fields = new FieldFinder(this);
  readonly #runner = new Runner(this);

  get #state(): State {
    return this.#address.state;
  }

  get #zone(): string {
    return knownZone(this.#state.zone);
  }

  get #range(): TimeRange {
    return { start: this.#state.start, end: this.#state.end };
  }

  protected override firstUpdated(): void {
    acceptDrops(this, () => true, (files) => this.#openFiles(files));
    addEventListener("keydown", (event) => this.#key(event));
    this.#address.read();
  }

  protected override updated(): void {
    document.documentElement.style.colorScheme = this.theme;
    document.title = this.#state.q ? `${this.#state.q.slice(0, 80)} · Kerf` : "Kerf";
  }

  /** Follows a change of the address. */
  async #arrive(earlier: State, token?: string): Promise<void> {
    if (earlier.q !== this.#state.q) this.editor.text = this.#state.q ?? "";
    if (token !== undefined) await this.#account.signIn(token, false);
    else if (this.#account.hasWorker === undefined) await this.#account.refresh();
    const { repositories = [] } = this.#account;
    const repository = repositories.includes("demo") ? "demo" : repositories[0];
    if (repository && SOURCES.every((key) => this.#state[key] === undefined)) this.#address.go({ repository }, true);
    else if (!this.#sources.follow(this.#state)) this.#clear();
    else if (SEARCH_KEYS.some((key) => earlier[key] !== this.#state[key])) await this.#search();
  }

  #clear(): void {
    this.#runner.clear();
    if (!this.#sources.logs) this.#fields.find(undefined, {});
    this.subject = this.around = this.pickError = undefined;
  }

  async #search(isRepeat = false): Promise<void> {
    const [{ logs }, { q }] = [this.#sources, this.#state];
    this.#clear();
    if (!logs) return;
    if (q === undefined) {
      this.#fields.find(logs, this.#range);
      return;
    }
    const answered = this.#runner.start(logs, q, this.#range);
    const request = this.#runner.outcome?.request;
    await answered;
    const { outcome } = this.#runner;
    if (!outcome || outcome.request !== request) return;
    this.#fields.find(logs, this.#range, isRepeat);
    if (outcome.answer || (outcome.error !== "cancelled" && outcome.error?.code.startsWith("too_many"))) this.subject = { ...request, snapshot: outcome.answer?.snapshot, now: outcome.answer?.now };
  }

  /** Searches for what is in the editor, with these changes. */
  #run(changes: State = {}): void {
    const q = changes.q ?? this.editor.text;
    this.editor.text = q;
    addRecentQuery(q);
    if (this.#address.go({ ...changes, q, view: q === this.#state.q ? this.#state.view : undefined })) return;
    if (this.#sources.follow(this.#state)) void this.#search(true);
  }

  #openFiles(files: File[]): void {
    const source = switchTo({ files: this.#sources.choose(files, this.#zone), q: this.#sources.logs ? "" : (this.#state.q ?? "") });
    this.#clear();
    if (!this.#address.go(source)) this.#sources.follow(this.#state);
  }

  #kept({ detail: kept }: CustomEvent<string>): void {
    this.#address.go({ files: undefined, kept }, true);
    void this.#sources.listKept();
  }

  #cancel(): void {
    this.#runner.cancel();
    for (const companion of this.renderRoot.querySelectorAll<Companion>("kerf-histogram, kerf-fields")) companion.cancel();
  }

  #pick({ detail }: CustomEvent<Pick>): void {
    narrowed(this.#state.q ?? "", detail).then((q) => this.#run({ q }), (thrown: unknown) => (this.pickError = KerfError.from(thrown)));
  }

  #zoom({ start, end }: { start?: number | string; end?: number | string }): void {
    this.#run({ start: start?.toString(), end: end?.toString() });
  }

  #key(event: KeyboardEvent): void {
    const [target] = event.composedPath();
    const isTyping = target instanceof HTMLElement && (target.isContentEditable || target.matches("input, select, textarea"));
    if (event.key === "Escape" && !event.defaultPrevented) this.#cancel();
    if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.editor.focus();
  }

  protected override render(): TemplateResult {
    const { outcome } = this.#runner;
    const { logs, opener } = this.#sources;
    const isSearching = outcome?.isBusy === true && !outcome.answer;
    return html`<div class="kerf" @pick=${this.#pick} @zoom=${(event: CustomEvent<object>) => this.#zoom(event.detail)}>
      <header>${this.#header()}</header>
      <div class="query" role="search">
        <kerf-editor .fields=${this.#fields.list?.fields ?? []} @run=${() => this.#run()}></kerf-editor>
        <button class="primary" @click=${() => (isSearching ? this.#runner.cancel() : this.#run())}>${isSearching ? "Cancel" : "Search"}</button>
        <div class="controls">
          <kerf-time-picker .start=${this.#state.start} .end=${this.#state.end} zone=${this.#zone} @zone=${(event: CustomEvent<string>) => this.#address.go({ zone: event.detail }, true)}></kerf-time-picker>
          <kerf-history @query=${(event: CustomEvent<string>) => this.#run({ q: event.detail })}></kerf-history>
          ${outcome ? html`<button class="narrow" aria-expanded=${this.showsFields} @click=${() => (this.showsFields = !this.showsFields)}>Fields</button>` : nothing}
        </div>
      </div>
      <main>
        ${logs instanceof OpenedFiles ? keyed(logs, html`<kerf-report .logs=${logs} .name=${this.#state.files} @kept=${this.#kept}></kerf-report>`) : nothing} ${opener.render()}
        ${this.pickError ? problem(this.pickError, this.#zone, () => undefined) : nothing}
        ${logs && this.#state.q !== undefined ? keyed(logs, this.#results()) : opener.isOpening || this.#account.hasWorker === undefined ? nothing : this.#welcome()}
      </main>
      ${this.around && logs ? html`<kerf-around .logs=${logs} .event=${this.around} zone=${this.#zone} @dismiss=${() => (this.around = undefined)}></kerf-around>` : nothing}
    </div>`;
  }

  #header(): TemplateResult {
    const chooseTheme = (event: Event): void => remember("theme", (this.theme = valueOf(event)));
    const signOut = (): void => {
      this.#account.signOut();
      if (!this.#address.go(switchTo({ q: undefined }))) void this.#arrive(this.#state);
    };
    return html`<h1><button title="The first screen" @click=${() => this.#address.go({ q: undefined, view: undefined })}><img src=${icon} alt="" />Kerf</button></h1>
      ${this.#sources.picker(this.#state, (source) => this.#address.go(switchTo(source)))} ${fileButton("Open files", (files) => this.#openFiles(files))}
      <select class="theme" aria-label="Theme" @change=${chooseTheme}>
        ${Object.entries(THEMES).map(([theme, label]) => html`<option value=${theme} ?selected=${theme === this.theme}>${label}</option>`)}
      </select>
      ${this.#account.repositories ? html`<button @click=${signOut}>Sign out</button>` : nothing}`;
  }

  #results(): TemplateResult {
    const { outcome } = this.#runner;
    const tools = outcome?.answer?.rows.length ? keyed(outcome.request, html`<kerf-download class="choices" .outcome=${outcome}></kerf-download>`) : nothing;
    const hasHistogram = !outcome?.answer?.columns?.includes("_bucket") && (this.subject !== undefined || !outcome?.error);
    return html`<div class="workspace">
      <section class="fields ${this.showsFields ? "shown" : ""}" aria-label="Fields"><kerf-fields .subject=${this.subject} .list=${this.#fields.outcome}></kerf-fields></section>
      <div class="found">
        ${hasHistogram ? html`<kerf-histogram .subject=${this.subject} zone=${this.#zone}></kerf-histogram>` : nothing}
        <kerf-results isInteractive .outcome=${outcome} .view=${this.#state.view} .tools=${tools} zone=${this.#zone} @more=${() => this.#runner.more()}
          @view=${(event: CustomEvent<string>) => this.#address.go({ view: event.detail }, true)} @around=${(event: CustomEvent<Row>) => (this.around = event.detail)}></kerf-results>
      </div>
    </div>`;
  }

  #welcome(): TemplateResult {
    return welcome({
      account: this.#account,
      state: this.#state,
      opened: this.#sources.logs && SOURCES.map((key) => this.#state[key]).find(Boolean),
      fields: this.#fields.list,
      kept: this.#sources.kept,
      run: (q) => this.#run({ q }),
      openFiles: (files) => this.#openFiles(files),
      openSource: (source) => this.#address.go(switchTo(source)) || this.#sources.follow(this.#state),
      forget: (name) => void this.#sources.forget(name).then(() => name === this.#state.kept && this.#address.go(switchTo({}), true)),
      signIn: (token, stays) => void this.#account.signIn(token, stays).then(() => this.#arrive(this.#state)),
    });
  }
}
