// What the page, its workers and the engine inside them ask of each other.
//
// The page serves the workers' reads, so nothing is fetched twice, and refusing a job's calls cancels it.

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
  /** Fails if the job has been cancelled. */
  check(job: number): Promise<void>;
  read(job: number, key: string, start: number, end: number): Promise<Uint8Array | undefined>;
  load(job: number, key: string): Promise<Uint8Array | undefined>;
  put(job: number, key: string, body: Blob): Promise<void>;
  progress(job: number, done: number, total: number): void;
  share(job: number, part: Uint8Array): Promise<Uint8Array>;
}

/** Names a job, and the source that it reads. */
export interface Ticket {
  job: number;
  source: number;
}

/** Bodies, orders, reports and replies are JSON. */
export interface WorkerCalls {
  start(wasm: Blob, helpers: number): Promise<void>;
  search(ticket: Ticket, body: string): Promise<Uint8Array>;
  fields(ticket: Ticket, body: string): Promise<Uint8Array>;
  info(ticket: Ticket, body: string): Promise<Uint8Array>;
  scan(ticket: Ticket, part: Uint8Array): Promise<Uint8Array>;
  ingest(ticket: Ticket, files: Blob[], order: string, start: number, end: number): Promise<Uint8Array>;
  commit(ticket: Ticket, order: string, shares: Uint8Array[]): Promise<string>;
  functions(): string;
  eventsOf(query: string): string;
  narrowed(query: string, pick: string): string;
  quoted(name: string): string;
  csv(pages: Blob[], columns: string[] | null): Promise<Blob>;
}
