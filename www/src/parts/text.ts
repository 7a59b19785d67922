// Log text on a page. It only ever goes into text nodes, and what could hide or reorder it is made visible.

import { html, type TemplateResult } from "lit";
import type { Mark, Row, Value } from "../api/types.ts";

// eslint-disable-next-line no-control-regex -- they are what it looks for
const UNSEEN = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const CONTROL_PICTURES = 0x2400;

/** At most `most` characters. One character stands for each that is replaced, so marks keep their places. */
export function visible(value: Value, most = 500): string {
  const text = String(value);
  const shown = text.slice(0, most).replace(UNSEEN, (unseen) => (unseen < " " ? String.fromCharCode(CONTROL_PICTURES + unseen.charCodeAt(0)) : "\ufffd"));
  return text.length > most ? `${shown}…` : shown;
}

/** A field's value. Its name may be one that every object inherits, such as `constructor`. */
export function cell(row: Row, name: string): Value | undefined {
  return Object.hasOwn(row, name) ? row[name] : undefined;
}

/** An event's text, with its matches marked. */
export function line(row: Row, marks: Mark[] = [], most?: number): (string | TemplateResult)[] {
  const raw = cell(row, "@rawstring");
  const pairs = (): string => Object.entries(row).map(([name, value]) => `${name}=${String(value)}`).join(" ");
  return marked(visible(raw ?? pairs(), most), marks);
}

export function marked(text: string, marks: Mark[]): (string | TemplateResult)[] {
  let at = 0;
  const pieces = marks.filter(([start]) => start < text.length).flatMap(([start, end]) => [text.slice(at, start), html`<mark>${text.slice(start, (at = end))}</mark>`]);
  return [...pieces, text.slice(at)];
}

/** A message whose `code` is set as code. */
export function prose(message: string): (string | TemplateResult)[] {
  return visible(message, 2000)
    .split("`")
    .map((piece, at) => (at % 2 ? html`<code>${piece}</code>` : piece));
}
