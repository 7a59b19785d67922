// Numbers and times, as the page shows them.

import { tzOffset } from "@date-fns/tz";

const numbers = new Intl.NumberFormat("en", { maximumSignificantDigits: 6, maximumFractionDigits: 2, roundingPriority: "morePrecision" });

export function number(value: number | bigint): string {
  return numbers.format(value);
}

export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function percent(part: number, whole: number): string {
  const share = whole ? (100 * part) / whole : 0;
  // Only nothing is 0%, and only all is 100%.
  return `${share > 0 && share < 1 ? "<1" : part < whole ? Math.min(Math.round(share), 99) : Math.round(share)}%`;
}

export function duration(millis: number): string {
  return millis < 1000 ? `${Math.ceil(millis)} ms` : `${(millis / 1000).toFixed(1)} s`;
}

/** What a clock in the zone showed, as `2026-03-04T05:06:07.000`. */
export function clock(millis: number, zone: string): string {
  const shifted = new Date(millis + tzOffset(zone, new Date(millis)) * 60_000);
  return Number.isNaN(shifted.getTime()) ? String(millis) : shifted.toISOString().slice(0, -1);
}

export function time(millis: number, zone: string): string {
  return clock(millis, zone).replace("T", " ");
}

/** The same, without milliseconds if there are none. */
export function shortTime(millis: number, zone: string): string {
  return time(millis, zone).replace(/\.000$/, "");
}
