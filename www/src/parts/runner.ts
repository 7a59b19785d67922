// Runs one search at a time for an element, and gathers its pages.

import type { ReactiveController, ReactiveControllerHost } from "lit";
import { KerfError } from "../api/error.ts";
import type { Answer, Logs, Progress, TimeRange } from "../api/types.ts";

/** A search so far. Each change makes a new one. */
export interface Outcome {
  /** The same object for all the outcomes of one search. */
  readonly request: { logs: Logs; query: string; range: TimeRange };
  /** The rows of all the pages, with the first page's stats. */
  readonly answer?: Answer;
  /** What a long search has so far, while its first page is on its way. */
  readonly partial?: Answer;
  readonly millis?: number;
  readonly isBusy: boolean;
  readonly progress?: Progress;
  readonly error?: KerfError | "cancelled";
}

/** A list of more than this would take a phone's memory. A download has them all. */
export const MAX_ROWS = 200_000;
const MAX_TEXT_CHARS = 150_000_000;
const PAGE_ROWS = { first: 200, most: 4000 };
const UNFINISHED = { warnings: [], cursor: null, snapshot: "", now: 0 };

interface Listeners {
  onAnswer?: (page: Answer) => void;
  onProgress?: (progress: Progress) => void;
  onError?: (error: KerfError) => void;
}

export class Runner implements ReactiveController {
  outcome?: Outcome;
  readonly #host: ReactiveControllerHost;
  readonly #listeners: Listeners;
  #running?: AbortController;

  constructor(host: ReactiveControllerHost, listeners: Listeners = {}) {
    (this.#host = host).addController(this);
    this.#listeners = listeners;
  }

  hostDisconnected(): void {
    this.cancel();
  }

  /** Resolves when the first page has come, or has not. */
  start(logs: Logs, query: string, range: TimeRange): Promise<void> {
    this.clear();
    return this.#fetch({ request: { logs, query, range }, isBusy: true });
  }

  /** Fetches the next page, if there is one and none is on its way. */
  more(): void {
    if (this.outcome && !this.outcome.isBusy && hasRoom(this.outcome)) void this.#fetch(this.outcome);
  }

  cancel(): void {
    this.#running?.abort();
    if (this.outcome?.isBusy) this.#set({ ...this.outcome, isBusy: false, progress: undefined, partial: undefined, error: "cancelled" });
  }

  clear(): void {
    this.#running?.abort();
    this.#set(undefined);
  }

  #set(outcome?: Outcome): void {
    this.outcome = outcome;
    this.#host.requestUpdate();
  }

  async #fetch({ request, answer: earlier, millis }: Outcome): Promise<void> {
    const [{ signal }, started] = [(this.#running = new AbortController()), performance.now()];
    const known = { request, answer: earlier, millis };
    this.#set({ ...known, isBusy: true });
    const onProgress = (progress: Progress): void => {
      if (signal.aborted) return;
      const [soFar, shown] = [earlier ? undefined : progress.partial, this.outcome?.partial];
      // The same rows are not drawn again.
      const partial = soFar?.rows.length ? (soFar.rows === shown?.rows ? shown : { ...soFar, ...UNFINISHED }) : undefined;
      this.#set({ ...known, isBusy: true, progress, partial });
      this.#listeners.onProgress?.(progress);
    };
    // Pages grow with the list, so a long one takes few searches.
    const limit = Math.min(earlier?.rows.length ?? PAGE_ROWS.first, PAGE_ROWS.most) || PAGE_ROWS.first;
    try {
      const page = await request.logs.search(request.query, { ...request.range, limit, cursor: earlier?.cursor, marks: true, signal, onProgress });
      this.#set({ request, answer: earlier ? joined(earlier, page) : page, millis: millis ?? performance.now() - started, isBusy: false });
      this.#listeners.onAnswer?.(page);
    } catch (thrown) {
      if (signal.aborted) return;
      const error = KerfError.from(thrown);
      this.#set({ ...known, isBusy: false, error });
      this.#listeners.onError?.(error);
    }
  }
}

const heldChars = new WeakMap<Answer, number>();

function charsOf(answer: Answer): number {
  return heldChars.get(answer) ?? answer.rows.reduce((sum, row) => sum + String(row["@rawstring"] ?? "").length, 0);
}

function joined(earlier: Answer, page: Answer): Answer {
  const warnings = [...new Set([...earlier.warnings, ...page.warnings])];
  const all = { ...earlier, rows: earlier.rows.concat(page.rows), marks: earlier.marks?.concat(page.marks ?? []), warnings, cursor: page.cursor };
  heldChars.set(all, charsOf(earlier) + charsOf(page));
  return all;
}

/** Whether there is another page, and the list can take it. */
export function hasRoom({ answer }: Outcome): boolean {
  return answer?.cursor != null && answer.rows.length < MAX_ROWS && charsOf(answer) < MAX_TEXT_CHARS;
}
