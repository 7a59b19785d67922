// The zone in which times are shown.

import { html, nothing } from "lit";
import { KerfError } from "../api/error.ts";
import { prose, visible } from "./text.ts";

export const localZone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

function isZone(timeZone: string): boolean {
  try {
    // Not every browser's Intl takes an offset.
    return /^[+-]([01]\d|2[0-3]):[0-5]\d$/.test(timeZone) || Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

/** The zone if the browser knows it, and else the browser's own. */
export function knownZone(zone?: string): string {
  return zone && isZone(zone) ? zone : localZone;
}

export function zoneError(zone?: string): KerfError | undefined {
  if (!zone || isZone(zone)) return undefined;
  return new KerfError("bad_request", `\`${visible(zone, 60)}\` is no time zone, so times are shown in ${localZone}. Write it like Europe/Berlin, UTC or +05:30.`);
}

export function zoneNotice(zone?: string): unknown {
  const error = zoneError(zone);
  return error ? html`<p class="notice" role="alert">${prose(error.message)}</p>` : nothing;
}
