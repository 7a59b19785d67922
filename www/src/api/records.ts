// Reads the reply to a long search: a JSON text sequence, in which records of progress come before the answer.

import { KerfError } from "./error.ts";
import { bytesOf } from "./network.ts";
import { parseJson } from "./reply.ts";
import type { Control, PartialAnswer, Progress } from "./types.ts";

export const SEQUENCE_TYPE = "application/json-seq";
const NEWLINE = 10;

type Head = (Progress & { partial: true } & Partial<PartialAnswer>) | { partial?: undefined; status?: number };

/** Tells of each record of progress, and gives the last record as the plain reply that it stands for. */
export async function lastRecord(body: ReadableStream<Uint8Array<ArrayBuffer>>, onProgress: Control["onProgress"]): Promise<Response> {
  const reader = body.getReader();
  const read = async (): Promise<Uint8Array<ArrayBuffer> | undefined> => (await reader.read().catch(cutOff)).value;
  let [pieces, partial]: [Uint8Array<ArrayBuffer>[], PartialAnswer?] = [[]];
  for (let piece = await read(); piece; piece = piece.length > 0 ? piece : await read()) {
    const end = piece.indexOf(NEWLINE) + 1;
    pieces.push(piece.subarray(0, end || undefined));
    piece = piece.subarray(end || piece.length);
    if (!end) continue;
    // Each record starts with a separator, and only the last may span lines.
    const head = headOf(await bytesOf(new Blob(pieces).slice(1)));
    if (!head.partial) {
      for (; piece; piece = await read()) pieces.push(piece);
      return new Response(new Blob(pieces).slice(1), { status: head.status, headers: { "content-type": "application/json" } });
    }
    const { done, total, rows, columns = null, stats } = head;
    if (rows && stats) partial = { rows, columns, stats };
    onProgress?.({ done, total, partial });
    pieces = [];
  }
  return cutOff();
}

function headOf(line: Uint8Array): Head {
  try {
    return parseJson(line) as Head;
  } catch {
    return {};
  }
}

function cutOff(): never {
  throw new KerfError("unreachable", "The search was cut off before its answer. Check the connection, and try again.");
}
