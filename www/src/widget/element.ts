// <kerf-search>

import { html, LitElement, nothing, type PropertyValues, type TemplateResult, unsafeCSS } from "lit";
import { property, query, state } from "lit/decorators.js";
import type { AnySource } from "../api/options.ts";
import type { FileSource, GetToken, KerfSearchEventMap } from "../api/types.ts";
import { acceptDrops, fileButton } from "../parts/drop.ts";
import { steerToList } from "../parts/keys.ts";
import { fileWarnings, Opener } from "../parts/opener.ts";
import { ageOf, customLabel, rangeList } from "../parts/ranges.ts";
import "../parts/results.ts";
import { Runner } from "../parts/runner.ts";
import { sharedStyles } from "../parts/styles.ts";
import { knownZone, zoneError, zoneNotice } from "../parts/zone.ts";
import { Backoff } from "./backoff.ts";
import styles from "./widget.css?inline";

type Told = Extract<keyof KerfSearchEventMap, `kerf-${string}`>;

export class SearchElement extends LitElement {
  static override styles = [sharedStyles, unsafeCSS(styles)];

  @property() src?: string;
  @property() endpoint?: string;
  @property({ converter: (attribute) => attribute ?? "" }) query = "";
  @property() start?: string;
  @property() end?: string;
  @property() timezone?: string;
  @property({ attribute: false }) getToken?: GetToken;
  @property({ attribute: false }) files?: FileSource["files"];
  @state() private view?: string;
  @query("textarea") private input!: HTMLTextAreaElement;
  @query(".kerf") private frame!: HTMLElement;

  readonly #runner = new Runner(this, {
    onAnswer: (page) => {
      this.#retries.reset();
      this.#tell("kerf-result", page);
    },
    onProgress: (progress) => this.#tell("kerf-progress", progress),
    onError: (error) => this.#tell("kerf-error", error),
  });
  readonly #opener = new Opener(this, { onError: (error) => this.#tell("kerf-error", error) });
  /** A page that hands over a new `getToken` whenever it hears of an error would otherwise spin. */
  readonly #retries = new Backoff();
  /** Files that were opened before they became `files`. */
  #chosen?: File[];

  constructor() {
    super();
    acceptDrops(this, () => this.#takesFiles(), (files) => this.#choose(files));
  }

  override connectedCallback(): void {
    super.connectedCallback();
    // It has been moved or put back, and that ended what it was doing.
    const { outcome } = this.#runner;
    if (this.hasUpdated && (!outcome || (outcome.error === "cancelled" && !outcome.answer))) this.search();
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    // One that is only being moved is back by then.
    queueMicrotask(() => {
      if (!this.isConnected) this.cancel();
    });
  }

  search(): void {
    if (!this.#opener.logs) {
      if (!this.#opener.isOpening) this.#open();
      return;
    }
    const [query, range] = [this.query, this.#range()];
    this.#tell("kerf-search", { query, ...range });
    void this.#runner.start(this.#opener.logs, query, range);
  }

  cancel(): void {
    this.#runner.cancel();
    if (this.#opener.isOpening) this.#opener.cancel();
  }

  protected override willUpdate(changed: PropertyValues<this>): void {
    if ((changed.has("src") || changed.has("endpoint")) && !changed.has("files") && !this.#takesFiles()) this.files = undefined;
    // A framework may hand over a new function each time that it draws.
    const hasFirstToken = changed.has("getToken") && !changed.get("getToken");
    const isReread = changed.has("timezone") && this.files !== undefined;
    const hasNewFiles = changed.has("files") && (!this.files || this.files !== this.#chosen);
    this.#chosen = undefined;
    if (changed.has("src") || changed.has("endpoint") || hasNewFiles || isReread || (hasFirstToken && this.endpoint)) this.#open();
    else if (changed.has("files") || changed.has("query") || changed.has("start") || changed.has("end")) this.search();
    else if (changed.has("getToken") && this.#isRefused()) this.#retries.schedule(() => this.isConnected && this.#isRefused() && this.#open());
  }

  protected override updated(changed: PropertyValues<this>): void {
    // Files are not opened in a bad zone, and that is an error already.
    const error = changed.has("timezone") && !this.files && zoneError(this.timezone);
    if (error) this.#tell("kerf-error", error);
  }

  protected override render(): TemplateResult {
    const { outcome } = this.#runner;
    const isSearching = outcome?.isBusy === true && !outcome.answer;
    const zoom = ({ detail: { start, end } }: CustomEvent<{ start?: number; end?: number }>): void => this.#submit(start?.toString(), end?.toString());
    const zone = knownZone(this.timezone);
    return html`<div class="kerf" tabindex="-1" @keydown=${this.#key}>
      <form role="search" aria-label="Logs" part="bar" @submit=${(event: Event) => event.preventDefault()}>
        <textarea aria-label="Query" rows="1" placeholder="level=ERROR | top(service)" spellcheck="false" autocapitalize="off" .value=${this.query} @keydown=${this.#submitOnEnter}></textarea>
        ${rangeList(ageOf(this.#range()), customLabel(this.#range(), zone), (age) => this.#submit(age || undefined, undefined))}
        <button class="primary" type="button" @click=${() => (isSearching ? this.cancel() : this.#submit(this.start, this.end))}>${isSearching ? "Cancel" : "Search"}</button>
        ${this.#takesFiles() && this.#opener.logs ? fileButton("Other files", (files) => this.#choose(files)) : nothing}
      </form>
      ${this.#opener.render()} ${fileWarnings(this.#opener.logs)} ${this.files ? nothing : zoneNotice(this.timezone)}
      ${outcome
        ? html`<kerf-results part="results" .outcome=${outcome} .view=${this.view} zone=${zone} @zoom=${zoom}
            @more=${() => this.#runner.more()} @view=${(event: CustomEvent<string>) => (this.view = event.detail)}></kerf-results>`
        : this.#invitation()}
    </div>`;
  }

  #invitation(): unknown {
    if (this.#opener.isOpening) return nothing;
    if (this.endpoint && !this.getToken) return html`<div class="empty"><p class="muted">Waiting for the page to set <code>getToken</code>.</p></div>`;
    if (!this.#takesFiles()) return nothing;
    return html`<div class="empty">
      <p>Drop log files here. They stay on this device.</p>
      ${fileButton("Choose files", (files) => this.#choose(files))}
    </div>`;
  }

  #takesFiles(): boolean {
    return !this.src && !this.endpoint;
  }

  #range(): { start?: string; end?: string } {
    return { start: this.start || undefined, end: this.end || undefined };
  }

  #source(): AnySource | undefined {
    if (this.files) return { files: this.files, timezone: this.timezone || undefined };
    if (this.endpoint) return this.getToken && { endpoint: this.endpoint, getToken: () => this.getToken?.() ?? "" };
    return this.src ? { url: this.src } : undefined;
  }

  #open(): void {
    const source = this.#source();
    this.#runner.clear();
    this.#opener.close();
    if (source) void this.#opener.open(source, () => this.search());
  }

  /** The user's files replace the open ones only once they have been read. */
  #choose(files: File[]): void {
    // The button that chose them may go, and Esc must still be heard.
    this.frame.focus({ preventScroll: true });
    if (this.#opener.logs) void this.#opener.open({ files, timezone: this.timezone || undefined }, () => (this.files = this.#chosen = files));
    else this.files = files;
  }

  #isRefused(): boolean {
    const { error } = this.#runner.outcome ?? {};
    return typeof error === "object" && ["unauthorized", "forbidden"].includes(error.code);
  }

  #submit(start?: string, end?: string): void {
    const isSame = this.query === this.input.value && this.start === start && this.end === end;
    [this.query, this.start, this.end] = [this.input.value, start, end];
    if (isSame) this.search();
  }

  #key(event: KeyboardEvent): void {
    steerToList(event, this.renderRoot);
    if (event.key !== "Escape" || event.isComposing) return;
    this.cancel();
    if (event.target === this.input) this.frame.focus({ preventScroll: true });
  }

  #submitOnEnter(event: KeyboardEvent): void {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    this.#submit(this.start, this.end);
  }

  #tell<T extends Told>(type: T, detail: KerfSearchEventMap[T]["detail"]): void {
    this.dispatchEvent(new CustomEvent(type, { detail, bubbles: true, composed: true }));
  }
}
