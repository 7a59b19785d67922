// The lines around an event: those of its source and its tags, whatever the query and the time range.

import { html, nothing, type TemplateResult } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { KerfError } from "../api/error.ts";
import type { Logs, Row } from "../api/types.ts";
import { severity, stamp } from "../parts/events.ts";
import { Part } from "../parts/part.ts";
import { line, prose, visible } from "../parts/text.ts";
import { narrowed } from "./language.ts";

const PAGE_LINES = 25;

type Order = "newest" | "oldest";

/** The lines on one side of the event, the nearest first. */
interface Side {
  rows: Row[];
  cursor?: string | null;
  isBusy?: boolean;
}

/** Make one for each event. It tells `dismiss` when it has closed. */
@customElement("kerf-around")
export class Around extends Part {
  @property({ attribute: false }) logs!: Logs;
  @property({ attribute: false }) event!: Row;
  @property() zone = "UTC";
  @state() private sides: Record<Order, Side> = { newest: { rows: [] }, oldest: { rows: [] } };
  @state() private filter?: string;
  @state() private error?: KerfError;
  readonly #closing = new AbortController();

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#closing.abort();
  }

  protected override firstUpdated(): void {
    this.querySelector("dialog")?.showModal();
    void Promise.all([this.#fetch("newest"), this.#fetch("oldest")]).then(async () => {
      await this.updateComplete;
      this.querySelector(".own")?.scrollIntoView({ block: "center" });
    });
  }

  /** One file can mix formats, so `#type` does not set its lines apart. */
  async #sameSource(): Promise<string> {
    let query = "";
    for (const [field, value] of Object.entries(this.event)) {
      if (field === "@source" || (field.startsWith("#") && field !== "#type")) query = await narrowed(query, { field, value: String(value), isExcluded: false, origin: "events" });
    }
    return query;
  }

  async #fetch(order: Order): Promise<void> {
    const { rows, cursor, isBusy } = this.sides[order];
    if (isBusy) return;
    const set = (side: Side): void => void (this.sides = { ...this.sides, [order]: side });
    set({ rows, cursor, isBusy: true });
    try {
      this.filter ??= await this.#sameSource();
      const page = await this.logs.search(this.filter, { order, cursor, after: String(this.event["@id"]), limit: PAGE_LINES, signal: this.#closing.signal });
      set({ rows: [...rows, ...page.rows], cursor: page.cursor });
    } catch (thrown) {
      set({ rows, cursor });
      this.error = KerfError.from(thrown);
    }
  }

  protected override render(): TemplateResult {
    const { newest: earlier, oldest: later } = this.sides;
    const item = (row: Row): TemplateResult =>
      html`<li class="event ${severity(row)} ${row === this.event ? "own" : ""}" aria-current=${row === this.event}><span class="muted">${stamp(row, this.zone)}</span><span>${line(row, [], 5000)}</span></li>`;
    const more = (order: Order, label: string): unknown => (this.sides[order].cursor ? html`<button @click=${() => this.#fetch(order)}>${label}</button>` : nothing);
    return html`<dialog aria-label="Surrounding lines" closedby="any" @close=${() => this.tell("dismiss")}>
      <div class="title">
        <h2>Surrounding lines</h2>
        <code class="muted">${visible(this.filter ?? "")}</code>
        <button @click=${() => this.querySelector("dialog")?.close()}>Close</button>
      </div>
      ${this.error ? html`<p class="problem" role="alert">${prose(this.error.message)}</p>` : nothing}
      <div class="scroller" tabindex="0" role="group" aria-label="Lines">
        ${more("newest", "Earlier lines")}
        <ol>${[...earlier.rows.toReversed(), this.event, ...later.rows].map(item)}</ol>
        ${more("oldest", "Later lines")}
      </div>
    </dialog>`;
  }
}
