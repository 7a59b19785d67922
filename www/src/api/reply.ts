// Reads and writes rows as JSON, with large integers exact, and without holding up the page.

import type { Answer, Row } from "./types.ts";

/** So much JSON is parsed in a few milliseconds. */
const SLICE_BYTES = 256 << 10;
const NEWLINE = 10;
const LONG_INTEGER = /[^\\]":-?\d{16,}[,}]/;

const decoder = new TextDecoder();

/** Lets the page draw and take input. A timer would be slowed to one a second in a hidden tab. */
export function breathe(): Promise<unknown> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = resolve;
    port2.postMessage(null);
  }).finally(() => port1.close());
}

function exactly(_: string, value: unknown, context?: { source?: string }): unknown {
  const source = typeof value === "number" && !Number.isSafeInteger(value) ? context?.source : undefined;
  return source !== undefined && /^-?\d+$/.test(source) ? BigInt(source) : value;
}

function parse(text: string): unknown {
  return JSON.parse(text, LONG_INTEGER.test(text) ? exactly : undefined);
}

export function parseJson(bytes: Uint8Array): unknown {
  return parse(decoder.decode(bytes));
}

/** The engine gives each row a line, so runs of lines that end in a comma can be taken out and parsed alone. */
export async function parseAnswer(bytes: Uint8Array): Promise<Answer> {
  const opening = bytes.indexOf(NEWLINE) + 1;
  const runs: Row[][] = [];
  let at = opening;
  for (let end; (end = bytes.indexOf(NEWLINE, at + SLICE_BYTES)) > 0 && decoder.decode(bytes.subarray(end - 2, end)) === "},"; at = end + 1) {
    runs.push(parse(`[${decoder.decode(bytes.subarray(at, end - 1))}]`) as Row[]);
    await breathe();
  }
  const answer = parse(decoder.decode(bytes.subarray(0, opening)) + decoder.decode(bytes.subarray(at))) as Answer;
  return { ...answer, rows: ([] as Row[]).concat(...runs, answer.rows) };
}

export function rowJson(row: Row): string {
  const member = ([name, value]: [string, unknown]): string => `${JSON.stringify(name)}:${typeof value === "bigint" ? String(value) : JSON.stringify(value)}`;
  return `{${Object.entries(row).map(member).join(",")}}`;
}
