import { html, nothing, type TemplateResult } from "lit";
import { live } from "lit/directives/live.js";
import type { TimeRange } from "../api/types.ts";
import { valueOf } from "./part.ts";

const AGES = { "": "All time", "15m": "Last 15 minutes", "1h": "Last hour", "6h": "Last 6 hours", "24h": "Last 24 hours", "7d": "Last 7 days", "30d": "Last 30 days" };
export const CUSTOM = "custom";

/** The age that a range is, or {@link CUSTOM}. */
export function ageOf({ start = "", end }: TimeRange): string {
  return end === undefined && typeof start === "string" && Object.hasOwn(AGES, start) ? start : CUSTOM;
}

/** The usual ranges. It has {@link CUSTOM} too, if that is chosen or `offersCustom`. */
export function rangeList(chosen: string, offersCustom: boolean, choose: (age: string) => void): TemplateResult {
  const option = ([age, label]: [string, string]): TemplateResult => html`<option value=${age} .selected=${live(age === chosen)}>${label}</option>`;
  return html`<select aria-label="Time range" @change=${(event: Event) => choose(valueOf(event))}>
    ${Object.entries(AGES).map(option)} ${offersCustom || chosen === CUSTOM ? option([CUSTOM, "Custom range"]) : nothing}
  </select>`;
}
