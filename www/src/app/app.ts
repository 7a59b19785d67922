// The app. The address holds the search, and everything else follows from it.

import { html, LitElement, nothing, type TemplateResult, unsafeCSS } from "lit";
import { customElement, query, state } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import { KerfError } from "../api/error.ts";
import type { Logs, Row, TimeRange } from "../api/types.ts";
import { OpenedFiles } from "../api/logs.ts";
import { acceptDrops, fileButton } from "../parts/drop.ts";
import { isTyping, steerToList, targetOf } from "../parts/keys.ts";
import { fileWarnings } from "../parts/opener.ts";
import { valueOf } from "../parts/part.ts";
import { problem } from "../parts/problem.ts";
import "../parts/results.ts";
import { Runner } from "../parts/runner.ts";
import { sharedStyles } from "../parts/styles.ts";
import type { Pick } from "../parts/value.ts";
import { knownZone, zoneNotice } from "../parts/zone.ts";
import { missingRepository, NOTHING_OPEN } from "./absent.ts";
import { Account } from "./account.ts";
import { Address, sourceName, type State, switchTo } from "./address.ts";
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

  readonly #account = new Account(this, () => this.#go({}));
  readonly #address = new Address(this, (earlier, token) => void this.#arrive(earlier, token));
  readonly #sources = new Sources(this, this.#account, (changes) => this.#go(changes));
  readonly #fields = new FieldFinder(this);
  readonly #runner = new Runner(this);
  /** The logs that the results and the fields are of. */
  #searched?: Logs;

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

  #go(changes: State): void {
    if (!this.#address.go(changes)) void this.#arrive(this.#state);
  }

  /** Follows a change of the address. */
  async #arrive(earlier: State, token?: string): Promise<void> {
    if (earlier.q !== this.#state.q) this.editor.text = this.#state.q ?? "";
    if (token !== undefined) await this.#account.signIn(token, false);
    else if (this.#account.hasWorker === undefined) await this.#account.refresh();
    const { repositories = [] } = this.#account;
    const repository = repositories.includes("demo") ? "demo" : repositories[0];
    if (repository && sourceName(this.#state) === undefined && !this.#sources.opener.isOpening) return void this.#address.go({ repository }, true);
    this.#sources.follow(this.#state);
    if (this.#sources.logs !== this.#searched || SEARCH_KEYS.some((key) => earlier[key] !== this.#state[key])) await this.#search();
  }

  #clear(): void {
    this.#runner.clear();
    if (!this.#sources.logs) this.#fields.find(undefined, {});
    this.subject = this.around = this.pickError = undefined;
  }

  async #search(isRepeat = false): Promise<void> {
    const [{ logs }, { q }] = [this.#sources, this.#state];
    this.#searched = logs;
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
    // What was clicked is about to go, and would take the focus with it.
    if (this.shadowRoot?.activeElement?.closest(".found, .welcome")) this.#focusResults();
    if (!this.#sources.logs) void this.#account.relist();
    if (this.#address.go({ ...changes, q, view: q === this.#state.q ? this.#state.view : undefined })) return;
    this.#sources.follow(this.#state);
    void this.#search(true);
  }

  #openFiles(files: File[]): void {
    this.#sources.chooseFiles(files, this.#zone, this.#sources.logs ? "" : (this.#state.q ?? ""));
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
    if (event.defaultPrevented || event.isComposing || this.renderRoot.querySelector("dialog[open], :popover-open")) return;
    const target = targetOf(event);
    if (event.key === "Escape") {
      if (this.#sources.opener.isOpening) this.#sources.opener.cancel();
      else this.#cancel();
      if (target?.isContentEditable) this.#focusResults();
    } else if (event.key === "/" && !isTyping(event) && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      this.editor.focus();
    } else if (!(event.key.startsWith("Arrow") && target?.closest(".fields"))) {
      // The arrows scroll the fields.
      steerToList(event, this.renderRoot);
    }
  }

  /** On an element that outlasts a search. */
  #focusResults(): void {
    (this.renderRoot.querySelector<HTMLElement>(".found") ?? this.renderRoot.querySelector("main"))?.focus({ preventScroll: true });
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
      <main tabindex="-1">
        ${logs instanceof OpenedFiles ? keyed(logs, html`<kerf-report .logs=${logs} .name=${this.#state.files} @kept=${this.#kept}></kerf-report>`) : nothing}
        ${fileWarnings(logs)} ${zoneNotice(this.#state.zone)} ${opener.render()}
        ${this.pickError ? problem(this.pickError, this.#zone, () => undefined) : nothing}
        ${this.#content()}
      </main>
      ${this.around && logs ? html`<kerf-around .logs=${logs} .event=${this.around} zone=${this.#zone} @dismiss=${() => (this.around = undefined)}></kerf-around>` : nothing}
    </div>`;
  }

  #content(): unknown {
    const [{ logs, opener }, { q, repository }] = [this.#sources, this.#state];
    const isMissing = [this.#runner.outcome?.error, q === undefined && this.#fields.outcome].some((error) => error instanceof KerfError && error.code === "no_repository");
    if (isMissing && repository !== undefined) return missingRepository(repository, this.#account.repositories ?? [], (other) => this.#address.go({ repository: other }));
    if (logs && q !== undefined) return keyed(logs, this.#results());
    if (this.#account.hasWorker === undefined) return nothing;
    // Hidden and not removed, so that what was typed in it outlasts a failure.
    return html`${q === undefined || opener.isOpening || opener.error ? nothing : NOTHING_OPEN} ${this.#welcome()}`;
  }

  #header(): TemplateResult {
    const chooseTheme = (event: Event): void => remember("theme", (this.theme = valueOf(event)));
    const signOut = (): void => {
      this.#account.signOut();
      this.#go(switchTo({ q: undefined }));
    };
    return html`<h1><button title="The first screen" @click=${() => this.#address.go({ q: undefined, view: undefined })}><img src=${icon} alt="" /><span>Kerf</span></button></h1>
      ${this.#sources.picker(this.#state)} ${fileButton("Open files", (files) => this.#openFiles(files))}
      <select class="theme" aria-label="Theme" @change=${chooseTheme}>
        ${Object.entries(THEMES).map(([theme, label]) => html`<option value=${theme} ?selected=${theme === this.theme}>${label}</option>`)}
      </select>
      ${this.#account.repositories ? html`<button @click=${signOut}>Sign out</button>` : nothing}`;
  }

  #results(): TemplateResult {
    const { outcome } = this.#runner;
    const download = html`<kerf-download class="choices" .outcome=${outcome} .name=${sourceName(this.#state) ?? ""} zone=${this.#zone}></kerf-download>`;
    const tools = outcome?.answer?.rows.length ? keyed(outcome.request, download) : nothing;
    const hasHistogram = outcome?.answer?.stats.blocks !== 0 && !outcome?.answer?.columns?.includes("_bucket") && (this.subject !== undefined || !outcome?.error);
    return html`<div class="workspace">
      <section class="fields ${this.showsFields ? "shown" : ""}" aria-label="Fields"><kerf-fields .subject=${this.subject} .list=${this.#fields.outcome}></kerf-fields></section>
      <div class="found" tabindex="-1">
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
      opened: this.#sources.logs && sourceName(this.#state),
      isHidden: this.#sources.opener.isOpening,
      fields: this.#fields.list,
      kept: this.#sources.kept,
      run: (q) => this.#run({ q }),
      openFiles: (files) => this.#openFiles(files),
      openSource: (source) => this.#sources.choose(source),
      forget: (name) => void this.#sources.forget(name).then(() => name === this.#state.kept && this.#address.go(switchTo({}), true)),
      signIn: (token, stays) => void this.#account.signIn(token, stays).then(() => this.#arrive(this.#state)),
    });
  }
}
