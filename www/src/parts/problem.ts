import { html, nothing, type TemplateResult } from "lit";
import type { KerfError } from "../api/error.ts";
import type { FileSource } from "../api/types.ts";
import { shortTime } from "./format.ts";
import { prose, visible } from "./text.ts";

type DateOrder = NonNullable<FileSource["dateOrder"]>;
const DATE_ORDERS: [DateOrder, string][] = [["dmy", "Day first"], ["mdy", "Month first"], ["ymd", "Year first"]];

/** The engine's messages start in lower case. One about a file starts with its name, which stays as it is. */
function sentence(message: string, code: string): string {
  return ["bad_file", "ambiguous_dates"].includes(code) ? message : message.replace(/^[a-z](?=[a-z]*[ ,])/, (letter) => letter.toUpperCase());
}

function alert({ code, message }: KerfError, remedy: unknown): TemplateResult {
  // A bad query's message goes on to quote its line, with a caret.
  const [first = "", ...excerpt] = code === "bad_query" ? message.split("\n") : [message];
  return html`<div class="problem" role="alert">
    <p>${prose(sentence(first, code))}</p>
    ${excerpt.length > 0 ? html`<pre>${visible(excerpt.join("\n"))}</pre>` : nothing} ${remedy}
  </div>`;
}

/** A search's error. If the cost guard has refused it, it offers the range that would pass. */
export function problem(error: KerfError, zone: string, zoom: (range: { start: number; end: number }) => void): TemplateResult {
  const { start, end } = error;
  if (start === undefined || end === undefined) return alert(error, nothing);
  return alert(error, html`<button class="primary" @click=${() => zoom({ start, end })}>Search from ${shortTime(start, zone)} to ${shortTime(end, zone)}</button>`);
}

/** An error in opening logs. If a file's dates are in doubt, it asks. */
export function openingProblem(error: KerfError, choose: (order: DateOrder) => void, dismiss: unknown): TemplateResult {
  const choices = DATE_ORDERS.map(([order, label]) => html`<button @click=${() => choose(order)}>${label}</button> `);
  return alert(error, [error.code === "ambiguous_dates" ? choices : nothing, dismiss]);
}
