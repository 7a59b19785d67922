// A Web Worker that runs the engine.

import { createBirpc } from "birpc";
import * as engine from "#engine";
import { RangeCache } from "../api/cache.ts";
import type { Disk, PageCalls, Port, Ticket, WorkerCalls } from "./protocol.ts";

/** A scan is shared once this much of it seems to be left. Starting a worker and merging its answer take about half that. */
const SHARED_MILLIS = 150;
const PROGRESS_MILLIS = 40;
/** How often a job that needs nothing from the page asks whether it should go on. */
const CHECK_MILLIS = 50;

let helpers = 0;
/** Asking the page for each range again would take as long as most searches do. */
const recent = new RangeCache(16 << 20);

const bytesOf = async (blob: Blob): Promise<Uint8Array> => new Uint8Array(await blob.arrayBuffer());

function port({ job, source }: Ticket): Port {
  let [scanStart, lastReport, lastCheck] = [0, -Infinity, performance.now()];
  return {
    async read(key, start, end) {
      if (performance.now() - lastCheck > CHECK_MILLIS) {
        lastCheck = performance.now();
        await page.check(job);
      }
      return recent.read(`${source} ${key}`, start, end, () => page.read(job, key, start, end));
    },
    load: (key) => page.load(job, key),
    put: (key, body) => page.put(job, key, new Blob([body])),
    share: (part) => page.share(job, part),
    progress(done, total) {
      if (done < total && performance.now() - lastReport < PROGRESS_MILLIS) return;
      lastReport = performance.now();
      void page.progress(job, done, total);
    },
    hands(scannedRows, leftRows) {
      if (scannedRows === 0) scanStart = performance.now();
      return scannedRows > 0 && ((performance.now() - scanStart) * leftRows) / scannedRows > SHARED_MILLIS ? helpers : 0;
    },
  };
}

/** Reads each piece while the engine works on the one before it. */
function disk(files: Blob[]): Disk {
  let ahead: { name: string; bytes: Promise<Uint8Array> } | undefined;
  const piece = (file: number, start: number, end: number): NonNullable<typeof ahead> => {
    const blob = files[file]?.slice(start, end) ?? new Blob();
    const name = `${file} ${start} ${blob.size}`;
    // The engine takes a short piece for a file that cannot be read.
    return ahead?.name === name ? ahead : { name, bytes: bytesOf(blob).catch(() => new Uint8Array()) };
  };
  return {
    read(file, start, end) {
      const { bytes } = piece(file, start, end);
      ahead = piece(file, end, 2 * end - start);
      return bytes;
    },
  };
}

const calls: WorkerCalls = {
  async start(wasm, count) {
    helpers = count;
    await engine.default({ module_or_path: await wasm.arrayBuffer() });
  },
  search: (ticket, body) => engine.search(port(ticket), body),
  fields: (ticket, body) => engine.fields(port(ticket), body),
  info: (ticket) => engine.info(port(ticket)),
  scan: (ticket, part) => engine.scan({ ...port(ticket), progress: () => undefined }, part),
  ingest: (ticket, files, order, start, end) => engine.ingest(port(ticket), disk(files), order, start, end),
  commit: (ticket, order, shares) => engine.commit(port(ticket), order, shares),
  functions: engine.functions,
  eventsOf: engine.eventsOf,
  narrowed: engine.narrowed,
  quoted: engine.quoted,
  csv: async (pages, columns) => new Blob(engine.csv(await Promise.all(pages.map(bytesOf)), columns) as Uint8Array<ArrayBuffer>[]),
};

const page = createBirpc<PageCalls, WorkerCalls>(calls, {
  post: (message) => postMessage(message),
  on: (receive) => addEventListener("message", (event) => receive(event.data)),
  eventNames: ["progress"],
  timeout: -1,
});

// A trap inside a job leaves its promise pending for ever. As an error, it has the pool replace this worker.
addEventListener("unhandledrejection", (event) => reportError(event.reason));
