// An event in one line, beside its time: what it says comes first, and the time is not repeated.
//
// It is made of spans of the event's own text, so that the marks can follow them.

import { html } from "lit";
import type { Mark, Row } from "../api/types.ts";
import { cell, line, marked, visible } from "./text.ts";

type Span = [start: number, end: number];
/** Some of the event's text, or punctuation to put between. */
type Piece = Span | string;

interface Member {
  name: Span;
  value: Span;
}

/** A message that starts later than this is not looked for. */
const SCANNED_CHARS = 8000;
const LEADING_NAMES = [/^(level|lvl|severity|log\.level|@l)$/i, /^(message|msg|log|body|text|event|@m|@mt)$/i];
const TIME_NAME = /^[@_]?(t|ts|time|timestamp|date|datetime)$/i;
const LEADING_TIME = /^(?:(?:time|ts|timestamp)=)?["[]?(\d{4}-\d\d-\d\d[T ][\d:.,]+(?:Z|[+-]\d\d:?\d\d)?)["\]]? +(?=\S)/;

export function gist(row: Row, marks: Mark[] = []): unknown {
  const [raw, millis] = [cell(row, "@rawstring"), cell(row, "@timestamp")];
  if (typeof raw !== "string") return line(row, marks);
  const isRepeatedTime = (text: string, [start, end]: Span): boolean => isTimeOf(text, Number(millis)) && !marks.some(([from, to]) => from < end && to > start);
  const members = cell(row, "#type") === "json" && raw.startsWith("{") ? membersOf(raw) : [];
  if (members.length === 0) {
    const [{ length } = "", time = ""] = LEADING_TIME.exec(raw) ?? [];
    return joined(raw, marks, [[isRepeatedTime(time, [0, length]) ? length : 0, raw.length]]);
  }
  const named = (pattern: RegExp): Member[] => members.filter(({ name }) => pattern.test(raw.slice(...name)));
  const [level, message] = LEADING_NAMES.map((pattern) => named(pattern)[0]);
  const time = named(TIME_NAME).find(({ name, value }) => isRepeatedTime(raw.slice(...value), [name[0], value[1]]));
  const lead = [level, message].flatMap((member) => (member ? [member.value, " "] : []));
  const rest = members.flatMap((member) => ([level, message, time].includes(member) ? [] : [member.name, "=", member.value, " "]));
  return html`${joined(raw, marks, lead)}<span class=${message ? "muted" : ""}>${joined(raw, marks, rest)}</span>`;
}

/** Its seconds tell, since they are the same in every zone. */
function isTimeOf(text: string, millis: number): boolean {
  const [seconds, written] = [Math.floor(millis / 1000), /\d\d:\d\d:(\d\d)/.exec(text)?.[1]];
  return written === undefined ? text.startsWith(String(seconds)) : Number(written) === seconds % 60;
}

/** The members of a JSON object, with strings unquoted. */
function membersOf(json: string): Member[] {
  const members: Member[] = [];
  const bare = (start: number, end: number): Span => {
    while (/\s/.test(json.charAt(start))) start++;
    while (end > start && /\s/.test(json.charAt(end - 1))) end--;
    return json[start] === '"' ? [start + 1, end - 1] : [start, end];
  };
  let [depth, from, colon] = [0, 1, 0];
  const endMember = (at: number): void => {
    if (colon > from) members.push({ name: bare(from, colon), value: bare(colon + 1, at) });
    from = at + 1;
  };
  for (const { 0: token, index } of json.slice(0, SCANNED_CHARS).matchAll(/"(?:[^"\\]|\\.)*"?|[{}[\],:]/g)) {
    if (token === "{" || token === "[") depth++;
    else if (token === "}" || token === "]") depth--;
    if (depth === 1 && token === ":") colon = index;
    if (depth === 0 || (depth === 1 && token === ",")) endMember(index);
  }
  endMember(json.length);
  return members;
}

function joined(raw: string, marks: Mark[], pieces: Piece[]): unknown {
  let text = "";
  const moved: Mark[] = [];
  for (const piece of pieces) {
    if (typeof piece !== "string") {
      const [[start, end], shift] = [piece, text.length - piece[0]];
      for (const [from, to] of marks) if (from < end && to > start) moved.push([Math.max(from, start) + shift, Math.min(to, end) + shift]);
    }
    text += typeof piece === "string" ? piece : raw.slice(...piece);
  }
  return marked(visible(text), moved);
}
