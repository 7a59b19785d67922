// The list of events.

import { html, nothing, type TemplateResult } from "lit";
import { customElement } from "lit/decorators.js";
import { repeat } from "lit/directives/repeat.js";
import type { Row } from "../api/types.ts";
import { counted, time } from "./format.ts";
import { gist } from "./gist.ts";
import { Scroller } from "./scroller.ts";
import { cell, line, visible } from "./text.ts";
import { pickable } from "./value.ts";

const SHOWN_CHARS = 50_000;
const SHOWN_FIELDS = 300;
const STEPS: Record<string, number | undefined> = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 };

/** How many events down the list a key moves, if it does. */
export function stepOf({ key, ctrlKey, metaKey, altKey }: KeyboardEvent): number | undefined {
  return ctrlKey || metaKey || altKey ? undefined : STEPS[key];
}

export function severity(row: Row): string {
  const level = String(cell(row, "level") ?? "");
  return /^(err|fatal|crit|emerg|alert|panic|severe)/i.test(level) ? "error" : /^warn/i.test(level) ? "warning" : "";
}

export function stamp(row: Row, zone: string): string {
  const millis = cell(row, "@timestamp");
  return typeof millis === "number" ? time(millis, zone) : "";
}

/** Tells `around`, with an event, to have the lines around it shown. */
@customElement("kerf-events")
export class EventList extends Scroller {
  protected readonly rowPixels = 24;
  readonly #expanded = new Set<number>();
  /** The events that were last drawn, and what was added to their indexes to key their elements. */
  #drawn = { first: 0, last: 0, shift: 0 };

  protected override render(): TemplateResult {
    const { items, above, below } = this.window();
    const [first, last] = [items[0]?.index ?? 0, items.at(-1)?.index ?? 0];
    // After a jump the old elements take the new events, which is several times quicker than replacing them.
    const hasJumped = first > this.#drawn.last || last < this.#drawn.first;
    const { shift } = (this.#drawn = { first, last, shift: this.#drawn.shift + (hasJumped ? this.#drawn.first - first : 0) });
    return html`<div class="scroller" tabindex="0" role="group" aria-label="Events" @keydown=${(event: KeyboardEvent) => this.step(event)}>
      <div role="list" .style=${`padding: ${above}px 0 ${below}px`}>
        ${repeat(items, ({ index }) => index + shift, ({ index }) => this.#event(index, this.answer.rows[index] ?? {}))}
      </div>
    </div>`;
  }

  protected override updated(): void {
    super.updated();
    // Its observer measures an open event as its size changes. The others all have the usual height.
    for (const open of this.querySelectorAll<HTMLElement>(".event.open")) {
      if (open.dataset.measured !== open.dataset.index) this.virtualizer.measureElement(open);
      open.dataset.measured = open.dataset.index;
    }
  }

  #event(index: number, row: Row): TemplateResult {
    const [isOpen, when, marks] = [this.#expanded.has(index), stamp(row, this.zone), this.answer.marks?.[index]];
    const toggle = (): void => {
      if (!this.#expanded.delete(index)) this.#expanded.add(index);
      this.requestUpdate();
    };
    // A drag that selects text also ends in a click.
    const toggleUnlessSelecting = (): void => {
      if (!isOpen && !getSelection()?.toString()) toggle();
    };
    const size = this.answer.cursor === null ? this.answer.rows.length : -1;
    return html`<div class="event ${severity(row)} ${isOpen ? "open" : ""}" role="listitem" data-index=${index} aria-posinset=${index + 1} aria-setsize=${size}>
      <div class="line">
        <button class="when" aria-expanded=${isOpen} @click=${toggle}>${when ? html`<span class="fine">${when.slice(0, 5)}</span>${when.slice(5, -4)}<span class="fine">${when.slice(-4)}</span>` : "Fields"}</button>
        <span class="text" @click=${toggleUnlessSelecting}>${isOpen ? line(row, marks, SHOWN_CHARS) : gist(row, marks)}</span>
      </div>
      ${isOpen ? this.#details(row) : nothing}
    </div>`;
  }

  #details(row: Row): TemplateResult {
    const fields = Object.entries(row).filter(([name]) => name !== "@rawstring" && name !== "@timestamp");
    const field = ([name, value = ""]: (typeof fields)[number]): TemplateResult => {
      const shown = visible(value, 2000);
      return html`<dt>${visible(name)}</dt><dd>${this.isInteractive ? pickable(name, value, shown) : shown}</dd>`;
    };
    const copy = (): void => void navigator.clipboard.writeText(String(cell(row, "@rawstring") ?? ""));
    return html`<div class="details">
      <div class="actions">
        ${this.isInteractive && cell(row, "@id") ? html`<button @click=${() => this.tell("around", row)}>Show surrounding lines</button>` : nothing}
        ${isSecureContext && cell(row, "@rawstring") ? html`<button @click=${copy}>Copy</button>` : nothing}
      </div>
      <dl>${fields.slice(0, SHOWN_FIELDS).map(field)}</dl>
      ${fields.length > SHOWN_FIELDS ? html`<p class="muted">And ${counted(fields.length - SHOWN_FIELDS, "more field")}.</p>` : nothing}
    </div>`;
  }

  /** Moves the focus as the key says. From outside the events, it goes to the first one in sight. */
  step(event: KeyboardEvent): void {
    const step = stepOf(event);
    if (step === undefined) return;
    event.preventDefault();
    const from = this.querySelector<HTMLElement>(".event:focus-within")?.dataset.index;
    const index = from === undefined ? (this.virtualizer.range?.startIndex ?? 0) : Number(from) + step;
    const next = this.querySelector<HTMLElement>(`[data-index="${index}"] .when`);
    next?.focus({ preventScroll: true });
    next?.scrollIntoView({ block: "nearest" });
  }
}

declare global {
  interface HTMLElementTagNameMap {
    "kerf-events": EventList;
  }
}
