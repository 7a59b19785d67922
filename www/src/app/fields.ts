// The fields in the time range, and the top values of each among the matching events.

import { html, nothing, type PropertyValues, type TemplateResult } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { repeat } from "lit/directives/repeat.js";
import { KerfError } from "../api/error.ts";
import type { Field, FieldList } from "../api/types.ts";
import { counted, number } from "../parts/format.ts";
import { valueOf } from "../parts/part.ts";
import { cell, prose, visible } from "../parts/text.ts";
import { pickable } from "../parts/value.ts";
import { Companion } from "./companion.ts";
import { quoted } from "./language.ts";

const SHOWN_FIELDS = 100;
const USUAL = ["host", "status", "service", "level"];
const compact = new Intl.NumberFormat("en", { notation: "compact" });

type Top = { value: string; count: number }[];

/** The fields that people look at first, before the others. */
function usualFirst(a: Field, b: Field): number {
  return USUAL.indexOf(b.name) - USUAL.indexOf(a.name);
}

/** Those that are worth grouping by, the most telling first. */
export function groupable({ fields }: FieldList): Field[] {
  return fields.filter(({ name, distinct }) => distinct > 1 && distinct <= 30 && /^[a-z_][\w.]*$/i.test(name)).sort(usualFirst);
}

@customElement("kerf-fields")
export class FieldPanel extends Companion {
  @property({ attribute: false }) list?: FieldList | KerfError;
  @state() private wanted = "";
  /** Undefined until there is a list to choose the first from. */
  #open?: Set<string>;
  readonly #tops = new Map<string, Top | KerfError | "counting">();

  protected begin(): void {
    this.#tops.clear();
  }

  protected override willUpdate(changed: PropertyValues): void {
    super.willUpdate(changed);
    if (!this.list || this.list instanceof KerfError) return;
    this.#open ??= new Set(groupable(this.list).slice(0, 1).map(({ name }) => name));
    for (const { name } of this.list.fields) if (this.subject && this.#open.has(name) && !this.#tops.has(name)) void this.#count(name);
  }

  async #count(name: string): Promise<void> {
    this.#tops.set(name, "counting");
    const tally = name === "n" ? "count" : "n";
    const top = await this.ask(quoted(name).then((field) => `top(${field}, as=${tally})`)).then(
      ({ rows }) => rows.map((row) => ({ value: String(cell(row, name)), count: Number(row[tally]) })),
      (thrown: unknown) => KerfError.from(thrown),
    );
    this.#tops.set(name, top);
    this.requestUpdate();
  }

  protected override render(): unknown {
    if (!this.list) return html`<p class="muted">Finding fields…</p>`;
    if (this.list instanceof KerfError) return html`<p class="muted">${prose(this.list.message)}</p>`;
    const fields = this.list.fields.filter(({ name }) => name.toLowerCase().includes(this.wanted.toLowerCase()));
    const shown = fields.toSorted(usualFirst).slice(0, SHOWN_FIELDS).sort((a, b) => usualFirst(a, b) || a.name.localeCompare(b.name));
    return html`<input type="search" aria-label="Find a field" placeholder="Find among ${counted(this.list.fields.length, "field")}" @input=${(event: Event) => (this.wanted = valueOf(event))} />
      ${repeat(shown, ({ name }) => name, (field) => this.#field(field))}
      ${fields.length > shown.length ? html`<p class="muted">And ${counted(fields.length - shown.length, "rarer field")}.</p>` : nothing}
      ${this.list.warnings.map((warning) => html`<p class="muted">${prose(warning)}</p>`)}`;
  }

  #field({ name, distinct, exact }: Field): TemplateResult {
    const isOpen = this.#open?.has(name) ?? false;
    const toggle = (): void => {
      if (!this.#open?.delete(name)) this.#open?.add(name);
      this.requestUpdate();
    };
    return html`<button class="field" aria-expanded=${isOpen} @click=${toggle}>
        <span>${visible(name) || html`<i>empty</i>`}</span>
        <span class="muted" title="Distinct values in the time range">${exact ? "" : "≈"}${compact.format(distinct)}</span>
      </button>
      ${isOpen && this.subject ? this.#values(name) : nothing}`;
  }

  #values(name: string): TemplateResult {
    const top = this.#tops.get(name) ?? "counting";
    if (top === "counting") return html`<p class="values muted">Counting…</p>`;
    if (top instanceof KerfError) return html`<p class="values muted">${prose(top.message)}</p>`;
    if (top.length === 0) return html`<p class="values muted">No matching event has it.</p>`;
    const item = ({ value, count }: Top[number]): TemplateResult =>
      html`<li .style=${`--share: ${count / (top[0]?.count ?? 1)}`}>${pickable(name, value, visible(value), "events")}<span>${number(count)}</span></li>`;
    // The values are about to be counted again, so the focus goes to their field.
    const keepFocus = ({ currentTarget }: Event): void => ((currentTarget as Element).previousElementSibling as HTMLElement).focus();
    return html`<ul class="values" @pick=${keepFocus} aria-label="Top values of ${visible(name)}">${top.map(item)}</ul>`;
  }
}
