// An aggregate's rows, as a table that sorts.

import { html, nothing, type PropertyValues, type TemplateResult } from "lit";
import { customElement, state } from "lit/decorators.js";
import type { Row, Value } from "../api/types.ts";
import { counted, number, shortTime } from "./format.ts";
import { Scroller } from "./scroller.ts";
import { cell, visible } from "./text.ts";
import { pickable } from "./value.ts";

const SHOWN_COLUMNS = 60;
/** Columns get their widths from the first rows, so that they stand still while it scrolls. */
const SAMPLE_ROWS = 100;
const WIDEST_CHARS = 70;
const TIMES = ["@timestamp", "_bucket"];

interface Column {
  name: string;
  chars: number;
  isNumeric: boolean;
}

/** As the engine's `sort`: numbers, then text, and rows that lack the field last. */
function sorted(rows: Row[], name: string, sign: number): Row[] {
  const keyed = rows.map((row) => {
    const value = cell(row, name);
    const key = typeof value === "string" && /^-?\d+$/.test(value) && value.length > 15 ? BigInt(value) : typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : value;
    return { row, key: key ?? 0, kind: key === undefined ? 2 : Number(typeof key === "string") };
  });
  return keyed.sort((a, b) => a.kind - b.kind || sign * (Number(a.key > b.key) - Number(a.key < b.key))).map(({ row }) => row);
}

@customElement("kerf-table")
export class Table extends Scroller {
  protected readonly rowPixels = 28;
  @state() private order?: { name: string; sign: number };
  #rows: Row[] = [];
  #columns: Column[] = [];

  protected override willUpdate(changed: PropertyValues): void {
    super.willUpdate(changed);
    const { rows, columns } = this.answer;
    if (changed.has("answer") || changed.has("order")) this.#rows = this.order ? sorted(rows, this.order.name, this.order.sign) : rows;
    if (!changed.has("answer")) return;
    this.#columns = (columns ?? []).slice(0, SHOWN_COLUMNS).map((name) => {
      const sample = rows.slice(0, SAMPLE_ROWS).flatMap((row) => cell(row, name) ?? []);
      const chars = Math.max(name.length + 2, ...sample.map((value) => this.#shown(name, value).length));
      return { name, chars: Math.min(chars, WIDEST_CHARS), isNumeric: !TIMES.includes(name) && sample.some((value) => typeof value !== "string") };
    });
  }

  protected override render(): TemplateResult {
    const { items, above, below } = this.window();
    const hidden = (this.answer.columns?.length ?? 0) - this.#columns.length;
    const width = (chars: number, columns = 1): string => `width: calc(${chars}ch + ${columns * 52}px)`;
    const gap = (pixels: number): TemplateResult => html`<tr aria-hidden="true" .style=${`height: ${pixels}px`}></tr>`;
    return html`${hidden > 0 ? html`<p class="notice">${counted(hidden, "more column")} can be downloaded, but not shown.</p>` : nothing}
      <div class="scroller" tabindex="0" role="group" aria-label="Table">
        <table aria-rowcount=${this.#rows.length + 1} .style=${width(this.#columns.reduce((sum, { chars }) => sum + chars, 0), this.#columns.length)}>
          <thead><tr aria-rowindex="1">${this.#columns.map((column) => this.#heading(column, width(column.chars)))}</tr></thead>
          <tbody>
            ${gap(above)}
            ${items.map(({ index }) => html`<tr aria-rowindex=${index + 2}>${this.#columns.map((column) => this.#cell(column, this.#rows[index] ?? {}))}</tr>`)}
            ${gap(below)}
          </tbody>
        </table>
      </div>`;
  }

  #heading({ name, isNumeric }: Column, style: string): TemplateResult {
    const sign = this.order?.name === name ? this.order.sign : 0;
    const sort = (): void => void (this.order = { name, sign: -sign || (isNumeric ? -1 : 1) });
    return html`<th scope="col" class=${isNumeric ? "numeric" : ""} .style=${style} aria-sort=${["descending", "none", "ascending"][sign + 1] ?? "none"}>
      <button @click=${sort}>${visible(name) || html`<i>empty</i>`}</button>
    </th>`;
  }

  #cell({ name, isNumeric }: Column, row: Row): TemplateResult {
    const value = cell(row, name);
    if (value === undefined) return html`<td></td>`;
    const shown = this.#shown(name, value);
    return html`<td class=${isNumeric ? "numeric" : ""} title=${visible(value, 2000)}>${this.isInteractive ? pickable(name, value, shown) : shown}</td>`;
  }

  #shown(name: string, value: Value): string {
    if (typeof value === "string") return visible(value);
    return TIMES.includes(name) ? shortTime(Number(value), this.zone) : number(value);
  }
}
