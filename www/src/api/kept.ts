// Logs that stay in this browser, in the origin's private file system.
//
// Each repository is one file, which the browser replaces whole or not at all: the length of an index in four bytes,
// little-endian, the index as JSON, and the objects end to end.

import { Blobs } from "./blobs.ts";
import { KerfError } from "./error.ts";
import type { Ingested } from "./files.ts";
import { size } from "./size.ts";
import type { IngestReport } from "./types.ts";

interface Index {
  version: number;
  report: IngestReport;
  objects: [key: string, bytes: number][];
}

const VERSION = 1;
const LENGTH_BYTES = 4;
const SUFFIX = ".kerf";

async function folder(): Promise<FileSystemDirectoryHandle> {
  try {
    return await (await navigator.storage.getDirectory()).getDirectoryHandle("kerf", { create: true });
  } catch {
    throw new KerfError("storage_failed", "This page may not keep files. That needs HTTPS, and a window that is not private.");
  }
}

const fileName = (name: string): string => encodeURIComponent(name) + SUFFIX;

/** The names under which logs are kept. */
export async function keptNames(): Promise<string[]> {
  const names = [];
  for await (const [name, entry] of await folder()) {
    // A tab that was closed during its first write leaves an empty file.
    if (name.endsWith(SUFFIX) && entry.kind === "file" && (await entry.getFile()).size > 0) names.push(decodeURIComponent(name.slice(0, -SUFFIX.length)));
  }
  return names.sort();
}

/** Removes the logs that are kept under this name, if there are any. */
export async function forget(name: string): Promise<void> {
  if ((await keptNames()).includes(name)) await (await folder()).removeEntry(fileName(name));
}

export async function writeKept(name: string, { objects, report }: Ingested): Promise<void> {
  if (objects.byKey.size === 0) throw new KerfError("bad_request", "These logs have been closed.");
  const index: Index = { version: VERSION, report, objects: [...objects.byKey].map(([key, body]) => [key, body.size]) };
  const [json, length] = [new Blob([JSON.stringify(index)]), new DataView(new ArrayBuffer(LENGTH_BYTES))];
  length.setUint32(0, json.size, true);
  const whole = new Blob([length, json, ...objects.byKey.values()]);
  try {
    const file = await (await folder()).getFileHandle(fileName(name), { create: true });
    await whole.stream().pipeTo(await file.createWritable());
    // The objects may have been parts of the file that has just been replaced.
    for (const [key, body] of (await readKept(name)).objects.byKey) objects.byKey.set(key, body);
  } catch (error) {
    if (!(error instanceof DOMException && error.name === "QuotaExceededError")) throw KerfError.from(error);
    throw new KerfError("too_large", `This browser has no room to keep ${size(whole.size)}. Free some disk space, or forget other logs.`);
  }
}

export async function readKept(name: string): Promise<Ingested> {
  if (!(await keptNames()).includes(name)) throw new KerfError("no_repository", `This browser keeps no logs named \`${name}\`.`);
  const file = await (await (await folder()).getFileHandle(fileName(name))).getFile();
  let at = LENGTH_BYTES + new DataView(await file.slice(0, LENGTH_BYTES).arrayBuffer()).getUint32(0, true);
  const index = JSON.parse(await file.slice(LENGTH_BYTES, at).text()) as Index;
  if (index.version > VERSION) throw new KerfError("newer_version", `A newer Kerf kept \`${name}\`. Upgrade Kerf.`);
  const objects = new Blobs();
  for (const [key, bytes] of index.objects) objects.byKey.set(key, file.slice(at, (at += bytes)));
  return { objects, report: index.report };
}
