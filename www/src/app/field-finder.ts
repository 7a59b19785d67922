import type { ReactiveControllerHost } from "lit";
import { KerfError } from "../api/error.ts";
import type { FieldList, Logs, TimeRange } from "../api/types.ts";

/** The fields that some logs have in a time range, for the panel, the editor and the samples. */
export class FieldFinder {
  /** The last range's stay until the next one's have come. */
  outcome?: FieldList | KerfError;
  #asked?: { logs?: Logs; range: string };
  #finding?: AbortController;
  readonly #host: ReactiveControllerHost;

  constructor(host: ReactiveControllerHost) {
    this.#host = host;
  }

  get list(): FieldList | undefined {
    return this.outcome instanceof KerfError ? undefined : this.outcome;
  }

  /** Does nothing if it has been asked the same, unless they are wanted `afresh`. */
  find(logs: Logs | undefined, range: TimeRange, afresh = false): void {
    if (logs !== this.#asked?.logs) this.outcome = undefined;
    else if (this.#asked?.range === JSON.stringify(range) && !afresh) return;
    this.#asked = { logs, range: JSON.stringify(range) };
    this.#finding?.abort();
    const { signal } = (this.#finding = new AbortController());
    void logs?.fields({ ...range, signal }).catch((thrown: unknown) => KerfError.from(thrown)).then((outcome) => {
      if (!signal.aborted) this.outcome = outcome;
      this.#host.requestUpdate();
    });
  }
}
