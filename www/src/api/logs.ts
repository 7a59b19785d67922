// What `open()` gives. Every source takes the HTTP API's requests, and gives its replies.

import { sharedPool } from "../engine/pool.ts";
import type { Objects } from "../engine/protocol.ts";
import { KerfError } from "./error.ts";
import type { Ingested } from "./files.ts";
import { writeKept } from "./kept.ts";
import { parseAnswer, parseJson } from "./reply.ts";
import type { Answer, Control, FieldList, FileLogs, Info, IngestReport, Logs, SearchOptions, TimeRange } from "./types.ts";

export type Route = "search" | "fields" | "info";

export interface Source {
  ask(route: Route, body: object, control: Control & { signal: AbortSignal }): Promise<Uint8Array>;
  close?(): void;
}

export function scannedHere(objects: Objects): Source {
  return {
    ask: (route, body, control) => sharedPool.run({ objects, ...control }, (worker, ticket) => worker[route](ticket, JSON.stringify(body))),
    close: () => objects.clear(),
  };
}

export class Opened implements Logs {
  readonly #source: Source;
  readonly #closing = new AbortController();

  constructor(source: Source) {
    this.#source = source;
  }

  async search(query: string, options: SearchOptions = {}): Promise<Answer> {
    const answer = await parseAnswer(await this.#ask("search", { query, ...options }));
    options.signal?.throwIfAborted();
    return answer;
  }

  async fields(options: TimeRange & Control & { limit?: number } = {}): Promise<FieldList> {
    return parseJson(await this.#ask("fields", options)) as FieldList;
  }

  async info(options: Control = {}): Promise<Info> {
    return parseJson(await this.#ask("info", options)) as Info;
  }

  close(): void {
    this.#closing.abort(new DOMException("These logs have been closed.", "AbortError"));
    this.#source.close?.();
  }

  async #ask(route: Route, { signal, onProgress, ...body }: SearchOptions & { query?: string }): Promise<Uint8Array> {
    // As JSON, a date that is none would be null, which means all time.
    const [start, end] = [body.start, body.end].map((time) => (typeof time === "string" || time == null ? time : String(time.valueOf())));
    const either = AbortSignal.any(signal ? [signal, this.#closing.signal] : [this.#closing.signal]);
    either.throwIfAborted();
    try {
      return await this.#source.ask(route, { ...body, start, end }, { signal: either, onProgress });
    } catch (thrown) {
      either.throwIfAborted();
      throw KerfError.from(thrown);
    }
  }
}

export class OpenedFiles extends Opened implements FileLogs {
  readonly report: IngestReport;
  readonly #ingested: Ingested;

  constructor(ingested: Ingested) {
    super(scannedHere(ingested.objects));
    this.report = ingested.report;
    this.#ingested = ingested;
  }

  keep(name: string): Promise<void> {
    return writeKept(name, this.#ingested);
  }
}
