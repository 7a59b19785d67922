// What the page, its workers and the engine inside them ask of each other.
//
// Workers keep nothing. The page serves every read, so there is one cache, and refusing a job's reads cancels it.

/** A repository's objects. A missing one is `undefined`, and a read past the end of one is short. */
export interface Objects {
  read(key: string, start: number, end: number, signal?: AbortSignal): Promise<Uint8Array | undefined>;
  /** A whole object, as it is now. */
  load(key: string, signal?: AbortSignal): Promise<Uint8Array | undefined>;
  clear(): void;
}

/** The engine's way out, for one job. */
export interface Port extends Pick<Objects, "read" | "load"> {
  put(key: string, body: Uint8Array<ArrayBuffer>): Promise<void>;
  progress(done: number, total: number): void;
  /** How many other workers should share the rest of a scan. */
  hands(scannedRows: number, leftRows: number): number;
  share(part: Uint8Array): Promise<Uint8Array>;
}

/** The engine's way to the user's files. */
export interface Disk {
  read(file: number, start: number, end: number): Promise<Uint8Array>;
}

export interface PageCalls {
  read(job: number, key: string, start: number, end: number): Promise<Uint8Array | undefined>;
  load(job: number, key: string): Promise<Uint8Array | undefined>;
  put(job: number, key: string, body: Blob): Promise<void>;
  progress(job: number, done: number, total: number): void;
  share(job: number, part: Uint8Array): Promise<Uint8Array>;
}

/** Bodies, orders, reports and replies are JSON. */
export interface WorkerCalls {
  start(wasm: Blob, helpers: number): Promise<void>;
  search(job: number, body: string): Promise<Uint8Array>;
  fields(job: number, body: string): Promise<Uint8Array>;
  info(job: number, body: string): Promise<Uint8Array>;
  scan(job: number, part: Uint8Array): Promise<Uint8Array>;
  ingest(job: number, files: Blob[], order: string, start: number, end: number): Promise<Uint8Array>;
  commit(job: number, order: string, shares: Uint8Array[]): Promise<string>;
  functions(): string;
  eventsOf(query: string): string;
  narrowed(query: string, pick: string): string;
  quoted(name: string): string;
  csv(pages: Blob[], columns: string[] | null): Promise<Blob>;
}
