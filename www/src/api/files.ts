// Log files to a repository that the browser holds. They are read a piece at a time, and never leave the device.

import { Pool, sharedPool } from "../engine/pool.ts";
import { Blobs } from "./blobs.ts";
import { KerfError } from "./error.ts";
import { fileList } from "./options.ts";
import { size } from "./size.ts";
import type { FileSource, IngestReport } from "./types.ts";

export interface Ingested {
  objects: Blobs;
  report: IngestReport;
}

const GIB = 2 ** 30;
/** Each worker frames all that comes before its share, so more of them gain little. */
const MAX_SHARES = 4;
/** Less than this does not repay a worker's start. */
const MIN_SHARE_BYTES = 16 << 20;
/** Files that would have to shrink more than this to fit are refused unread. */
const BEST_RATIO = 64;

export async function ingest(source: FileSource): Promise<Ingested> {
  const { timezone, dateOrder, parser, signal, onProgress, maxBytes = deviceBytes() } = source;
  const files = fileList(source.files);
  const total = files.reduce((sum, file) => sum + file.size, 0);
  const listed = files.map((file, at) => ({ name: file instanceof File ? file.webkitRelativePath || file.name : `file ${at + 1}`, size: file.size }));
  const order = JSON.stringify({
    files: listed,
    asked: { timezone, date_order: dateOrder, parser },
    now: Date.now(),
  });
  const tooLarge = new KerfError(
    "too_large",
    `${size(total)} of logs is too much for this device, which can hold ${size(maxBytes)} once they are compressed. Open fewer or smaller files, or use \`kerf ingest\`.`,
  );
  if (total > maxBytes * BEST_RATIO) throw tooLarge;

  const count = Math.max(1, Math.min(navigator.hardwareConcurrency, MAX_SHARES, Math.floor(total / MIN_SHARE_BYTES)));
  const [objects, doneByShare] = [new Blobs(), new Array<number>(count).fill(0)];
  const done = (): number => doneByShare.reduce((sum, bytes) => sum + bytes);
  let storedBytes = 0;
  const put = async (key: string, body: Blob): Promise<void> => {
    storedBytes += body.size;
    const isHopeless = done() > MIN_SHARE_BYTES && (storedBytes / done()) * total > 2 * maxBytes;
    // A browser that has no room for a blob says so only when it is read.
    const isHeld = (): Promise<boolean> => body.slice(-1).arrayBuffer().then(Boolean, () => false);
    if (storedBytes > maxBytes || isHopeless || !(await isHeld())) throw tooLarge;
    objects.byKey.set(key, body);
  };
  // Workers of its own, since ending them is what stops an ingest, and gives its memory back.
  const pool = new Pool(count);
  try {
    const share = (_: number, at: number): Promise<Uint8Array> => {
      const onShareProgress = (progress: { done: number }): void => {
        doneByShare[at] = progress.done;
        onProgress?.({ done: done(), total });
      };
      const [start, end] = [Math.floor((total * at) / count), Math.floor((total * (at + 1)) / count)];
      return pool.run({ objects, put, signal, onProgress: onShareProgress }, (worker, ticket) => worker.ingest(ticket, files, order, start, end));
    };
    const shares = await Promise.all(doneByShare.map(share));
    const report = JSON.parse(await sharedPool.run({ objects, put, signal }, (worker, ticket) => worker.commit(ticket, order, shares))) as IngestReport;
    // The engine counts each kind of trouble over all the files.
    const [only, another] = listed.filter((file) => file.size > 0);
    if (only && !another) report.warnings = report.warnings.map((warning) => `${only.name}: ${warning}`);
    return { objects, report };
  } finally {
    pool.close();
  }
}

function deviceBytes(): number {
  const { deviceMemory = 4 } = navigator as { deviceMemory?: number };
  return Math.min(deviceMemory / 4, 2) * GIB;
}
