import { html, type TemplateResult } from "lit";
import type { Value } from "../api/types.ts";
import { visible } from "./text.ts";

/** What a click on a value asks for. */
export interface Pick {
  field: string;
  value: string;
  isExcluded: boolean;
  /** Among the fields of the query's events; or in its answer, as text or as a computed number. */
  origin: "events" | "text" | "number";
}

/** A value that filters by itself when it is clicked, beside a button that excludes it. Both send a `pick`. */
export function pickable(field: string, value: Value, shown: string, origin: Pick["origin"] = typeof value === "string" ? "text" : "number"): TemplateResult {
  const pick = (event: MouseEvent, isExcluded: boolean): void => {
    const detail: Pick = { field, value: String(value), isExcluded, origin };
    event.target?.dispatchEvent(new CustomEvent("pick", { detail, bubbles: true }));
  };
  const what = `${visible(field, 80)} = ${visible(shown, 80)}`;
  return html`<span class="pickable"
    ><button class="value" title="Filter by ${what}" aria-label="Filter by ${what}" @click=${(event: MouseEvent) => pick(event, event.altKey)}>${shown || html`<i>empty</i>`}</button
    ><button class="exclude" title="Exclude ${what}" aria-label="Exclude ${what}" @click=${(event: MouseEvent) => pick(event, true)}></button
  ></span>`;
}
