// Hands jobs to workers, and serves what they ask for. Workers start when they are needed.

import { untilAborted } from "../api/abort.ts";
import { isFault, KerfError } from "../api/error.ts";
import type { Control } from "../api/types.ts";
import type { Objects, PageCalls, Ticket } from "./protocol.ts";
import { crashed, type Remote, Thread } from "./thread.ts";

export interface Job extends Control {
  objects?: Objects;
  put?: (key: string, body: Blob) => Promise<void>;
}

/** WASM memory never shrinks, so ending a worker is how it is given back. */
const IDLE_MILLIS = 120_000;
const MAX_WORKERS = 8;

export class Pool {
  readonly #size: number;
  #threads: Thread[] = [];
  /** A job's `failure` is why the page first refused it. The engine knows only that it did. */
  readonly #jobs = new Map<number, Job & { failure?: unknown }>();
  /** Each goes by the number of its first job. */
  readonly #sources = new WeakMap<Objects, number>();
  #lastJob = 0;

  constructor(size: number) {
    this.#size = size;
  }

  /** Starts a worker ahead of its first job. */
  warm(): void {
    this.run({}, () => Promise.resolve()).catch(() => undefined);
  }

  /** Rejects as soon as the job's signal is aborted. The worker stops at its next read. */
  async run<T>(job: Job, call: (worker: Remote, ticket: Ticket) => Promise<T>): Promise<T> {
    job.signal?.throwIfAborted();
    return untilAborted(this.#run({ ...job }, call), job.signal);
  }

  close(): void {
    for (const thread of this.#threads) thread.end();
  }

  async #run<T>(job: Job & { failure?: unknown }, call: (worker: Remote, ticket: Ticket) => Promise<T>): Promise<T> {
    const [thread, id] = [this.#leastBusy(), ++this.#lastJob];
    clearTimeout(thread.idleTimer);
    thread.load++;
    this.#jobs.set(id, job);
    const source = (job.objects && this.#sources.get(job.objects)) ?? id;
    if (job.objects) this.#sources.set(job.objects, source);
    try {
      return await call(await thread.ready, { job: id, source });
    } catch (thrown) {
      if (isFault(thrown)) throw KerfError.from(job.failure ?? thrown);
      const reason = crashed(KerfError.from(thrown).message);
      if (thrown instanceof Error && !(thrown instanceof TypeError)) thread.end(reason);
      throw reason;
    } finally {
      this.#jobs.delete(id);
      if (--thread.load === 0 && !thread.hasEnded) thread.idleTimer = setTimeout(() => thread.end(), IDLE_MILLIS);
    }
  }

  #leastBusy(): Thread {
    this.#threads = this.#threads.filter((thread) => !thread.hasEnded);
    const [best] = this.#threads.toSorted((a, b) => a.load - b.load);
    if (best && (best.load === 0 || this.#threads.length === this.#size)) return best;
    const thread = new Thread(this.#calls, Math.min(this.#size, navigator.hardwareConcurrency) - 1);
    this.#threads.push(thread);
    return thread;
  }

  async #serve<T>(id: number, work: (job: Job) => Promise<T> | undefined): Promise<T | undefined> {
    const job = this.#jobs.get(id);
    try {
      job?.signal?.throwIfAborted();
      return job && (await work(job));
    } catch (error) {
      if (job) job.failure ??= error instanceof KerfError ? error : new KerfError("storage_failed", `A read failed: ${KerfError.from(error).message}`);
      throw error;
    }
  }

  readonly #calls: PageCalls = {
    check: (id) => this.#serve(id, () => Promise.resolve()),
    read: (id, key, start, end) => this.#serve(id, (job) => job.objects?.read(key, start, end, job.signal)),
    load: (id, key) => this.#serve(id, (job) => job.objects?.load(key, job.signal)),
    put: (id, key, body) => this.#serve(id, (job) => job.put?.(key, body)),
    progress: (id, done, total) => {
      const job = this.#jobs.get(id);
      if (!job?.signal?.aborted) job?.onProgress?.({ done, total });
    },
    share: (id, part) => this.run({ ...this.#jobs.get(id), onProgress: undefined }, (worker, ticket) => worker.scan(ticket, part)),
  };
}

/** For all searches. Even one core gets two workers, so that a long search does not hold up the editor. */
export const sharedPool = new Pool(Math.min(Math.max(navigator.hardwareConcurrency, 2), MAX_WORKERS));
