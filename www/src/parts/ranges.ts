import { html, nothing, type TemplateResult } from "lit";
import { live } from "lit/directives/live.js";
import type { TimeRange } from "../api/types.ts";
import { shortTime } from "./format.ts";
import { valueOf } from "./part.ts";

const AGES = { "": "All time", "15m": "Last 15 minutes", "1h": "Last hour", "6h": "Last 6 hours", "24h": "Last 24 hours", "7d": "Last 7 days", "30d": "Last 30 days" };
export const CUSTOM = "custom";

/** The age that a range is, or {@link CUSTOM}. */
export function ageOf({ start = "", end }: TimeRange): string {
  return end === undefined && typeof start === "string" && Object.hasOwn(AGES, start) ? start : CUSTOM;
}

/** A range in words, or undefined if it is one of the usual ones. */
export function customLabel(range: { start?: string; end?: string }, zone: string): string | undefined {
  if (ageOf(range) !== CUSTOM) return undefined;
  const shown = (bound = ""): string => {
    const millis = /^-?\d+$/.test(bound) ? Number(bound) : /T.*(Z|[+-]\d\d:\d\d)$/.test(bound) ? Date.parse(bound) : NaN;
    return Number.isNaN(millis) ? bound.replace(/^\d+[a-z]+$/, "$& ago") : shortTime(millis, zone).replace(/( \d\d:\d\d):00$/, "$1");
  };
  const [start, end] = [shown(range.start), shown(range.end)];
  return start && end ? `${start} to ${end}` : start ? `Since ${start}` : `Until ${end}`;
}

/** The usual ranges. It has {@link CUSTOM} too, if that has a label. */
export function rangeList(chosen: string, custom: string | undefined, choose: (age: string) => void): TemplateResult {
  const option = ([age, label]: [string, string]): TemplateResult => html`<option value=${age} .selected=${live(age === chosen)}>${label}</option>`;
  return html`<select aria-label="Time range" @change=${(event: Event) => choose(valueOf(event))}>
    ${Object.entries(AGES).map(option)} ${custom ? option([CUSTOM, custom]) : nothing}
  </select>`;
}
