import { sharedPool } from "../engine/pool.ts";
import { Edge } from "./edge.ts";
import { ingest } from "./files.ts";
import { StaticHost } from "./host.ts";
import { readKept } from "./kept.ts";
import { Opened, OpenedFiles, scannedHere } from "./logs.ts";
import { checked } from "./options.ts";
import type { EdgeSource, FileLogs, FileSource, HostSource, KeptSource, Logs } from "./types.ts";

/** Opens log files, logs that this browser has kept, a repository's folder on a static host, or an edge endpoint. */
export function open(source: FileSource | KeptSource): Promise<FileLogs>;
export function open(source: FileSource | KeptSource | HostSource | EdgeSource): Promise<Logs>;
export async function open(given: unknown): Promise<Logs> {
  const source = checked(given);
  if ("endpoint" in source) return new Opened(new Edge(source));
  sharedPool.warm();
  if ("kept" in source) return new OpenedFiles(await readKept(source.kept));
  if ("url" in source) {
    const host = new StaticHost(source.url);
    await host.check(source.signal);
    return new Opened(scannedHere(host));
  }
  const logs = new OpenedFiles(await ingest(source));
  if (source.keep !== undefined) await logs.keep(source.keep);
  return logs;
}
