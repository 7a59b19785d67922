// The package's public types. `docs/browser.md` is their manual.

import type { KerfError } from "./error.ts";

/** An event's fields are strings, and computed numbers are numbers. A whole number past 2^53 is a bigint. */
export type Value = string | number | bigint;
export type Row = Record<string, Value | undefined>;

/** RFC 3339, a date, epoch milliseconds, a `Date`, or an age such as `15m`. */
export type Time = string | number | Date;

export interface Progress {
  /** Blocks for a search, and bytes for files that are being read. */
  done: number;
  total: number;
  /** At the edge, the first rows of the answer over the blocks that are done, once there are some to show. */
  partial?: PartialAnswer;
}

export type PartialAnswer = Pick<Answer, "rows" | "columns" | "stats">;

export interface Control {
  /** Aborting it stops the work, and the promise rejects with its reason. */
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export interface TimeRange {
  /** Inclusive. By default all time. */
  start?: Time;
  /** Exclusive. */
  end?: Time;
}

export interface SearchOptions extends TimeRange, Control {
  /** The value of each `?name`. */
  params?: Record<string, string | number | boolean | (string | number | boolean)[]>;
  /** Events in a page: 200 by default, at most 10,000. An aggregate comes whole. */
  limit?: number;
  order?: "newest" | "oldest";
  /** The previous page's cursor. */
  cursor?: string | null;
  /** Start after the event with this `@id`. */
  after?: string;
  /** See the logs as an earlier search did. */
  snapshot?: string;
  /** Count ages back from this, as an earlier search did. */
  now?: number;
  /** Say where the filters match. */
  marks?: boolean;
}

export interface Stats {
  bytes_read: number;
  object_reads: number;
  round_trips: number;
  segments: number;
  segments_pruned: number;
  blocks: number;
  blocks_pruned: number;
  blocks_pruned_by_time: number;
  blocks_pruned_by_bloom: number;
  events_matched: number;
  stored_bytes: number;
  /** How many parts of the scan other workers did. */
  shared_parts: number;
  memory_bytes: number;
}

/** The start and the end of a part of `@rawstring`. */
export type Mark = [start: number, end: number];

export interface Answer {
  rows: Row[];
  /** Null when the rows are whole events. */
  columns: string[] | null;
  /** For each row, if they were asked for. */
  marks?: Mark[][];
  stats: Stats;
  warnings: string[];
  /** Null on the last page. */
  cursor: string | null;
  snapshot: string;
  /** The present that it took, in epoch milliseconds. */
  now: number;
}

export interface Field {
  name: string;
  count: number;
  distinct: number;
  top: { value: string; count: number }[];
  /** Whether every value was counted. */
  exact: boolean;
  min: number | bigint | null;
  max: number | bigint | null;
}

export interface FieldList {
  events: number;
  fields: Field[];
  warnings: string[];
}

export interface Info {
  events: number;
  raw_bytes: number;
  stored_bytes: number;
  /** Epoch milliseconds, or null if there are no events. */
  first_time: number | null;
  last_time: number | null;
}

/** How files were read. Each record counts events. */
export interface IngestReport {
  accepted: number;
  raw_bytes: number;
  stored_bytes: number;
  formats: Record<string, number>;
  times: Record<string, number>;
  zones: Record<string, number>;
  warnings: string[];
}

export interface Logs {
  search(query: string, options?: SearchOptions): Promise<Answer>;
  fields(options?: TimeRange & Control & { limit?: number }): Promise<FieldList>;
  info(options?: Control): Promise<Info>;
  /** Cancels its searches, and frees what it holds. */
  close(): void;
}

/** Logs that came from files. */
export interface FileLogs extends Logs {
  readonly report: IngestReport;
  /** Stores them in this browser, in place of any of that name, for `open({ kept: name })`. */
  keep(name: string): Promise<void>;
}

export interface FileSource extends Control {
  /** Text in any format that `kerf ingest` reads, perhaps in gzip or zstd. */
  files: Blob | Iterable<Blob> | ArrayLike<Blob>;
  /** The zone of a time that says none. By default UTC. */
  timezone?: string;
  dateOrder?: "dmy" | "mdy" | "ymd";
  /** A built-in parser. By default it is chosen from the content. */
  parser?: string;
  /** Also keep the logs under this name. */
  keep?: string;
  /** The most that they may take once compressed. By default a quarter of the device's memory, up to 2 GiB. */
  maxBytes?: number;
}

export interface KeptSource {
  kept: string;
}

export interface HostSource extends Control {
  /** A repository's folder. */
  url: string | URL;
}

export type GetToken = () => string | Promise<string>;

export interface EdgeSource {
  /** `https://host/NAME` */
  endpoint: string | URL;
  token?: string;
  /** Called for the first token unless `token` is given, and again after a 401. */
  getToken?: GetToken;
}

export interface KerfSearchEventMap extends HTMLElementEventMap {
  "kerf-search": CustomEvent<{ query: string } & TimeRange>;
  "kerf-progress": CustomEvent<Progress>;
  /** For each page. */
  "kerf-result": CustomEvent<Answer>;
  "kerf-error": CustomEvent<KerfError>;
}

/** `<kerf-search>`. Its string properties are attributes too, and changing one searches again. */
export interface KerfSearchElement extends HTMLElement {
  src?: string;
  endpoint?: string;
  query: string;
  start?: string;
  end?: string;
  /** The zone in which times are shown, and in which a file's are read if they say none. */
  timezone?: string;
  getToken?: GetToken;
  files?: FileSource["files"];
  /** Runs the query again. */
  search(): void;
  cancel(): void;
  addEventListener<K extends keyof KerfSearchEventMap>(
    type: K,
    listener: (this: KerfSearchElement, event: KerfSearchEventMap[K]) => unknown,
    options?: boolean | AddEventListenerOptions,
  ): void;
  addEventListener(type: string, listener: EventListenerOrEventListenerObject, options?: boolean | AddEventListenerOptions): void;
}
