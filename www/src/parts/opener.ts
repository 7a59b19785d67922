// Opens one source at a time for an element, and shows how that goes.

import { html, nothing, type ReactiveControllerHost } from "lit";
import { KerfError } from "../api/error.ts";
import { OpenedFiles } from "../api/logs.ts";
import { open } from "../api/open.ts";
import type { AnySource } from "../api/options.ts";
import { size } from "../api/size.ts";
import type { Logs, Progress } from "../api/types.ts";
import { openingProblem } from "./problem.ts";
import { progressBar } from "./status.ts";
import { prose } from "./text.ts";

interface Listeners {
  onError?: (error: KerfError) => void;
  onCancel?: () => void;
}

/** An opening that is under way, or has failed. */
interface Attempt {
  source: AnySource;
  onOpened: (source: AnySource) => void;
  control: AbortController;
  progress?: Progress;
  error?: KerfError;
}

export class Opener {
  /** They stay open until others are, so a failure loses nothing. */
  logs?: Logs;
  #attempt?: Attempt;
  readonly #host: ReactiveControllerHost;
  readonly #listeners: Listeners;

  constructor(host: ReactiveControllerHost, listeners: Listeners) {
    this.#host = host;
    this.#listeners = listeners;
  }

  get isOpening(): boolean {
    return this.#attempt !== undefined && !this.#attempt.error;
  }

  get error(): KerfError | undefined {
    return this.#attempt?.error;
  }

  /** `onOpened` is given the source with whatever the user has had to add to it. */
  async open(source: AnySource, onOpened: Attempt["onOpened"]): Promise<void> {
    this.abandon();
    const attempt: Attempt = (this.#attempt = { source, onOpened, control: new AbortController() });
    const { signal } = attempt.control;
    const onProgress = (progress: Progress): void => {
      attempt.progress = progress;
      this.#host.requestUpdate();
    };
    const opened = await open({ ...source, signal, onProgress }).catch((thrown: unknown) => KerfError.from(thrown));
    this.#host.requestUpdate();
    if (opened instanceof KerfError) {
      attempt.error = opened;
      if (!signal.aborted) this.#listeners.onError?.(opened);
    } else if (signal.aborted) {
      opened.close();
    } else {
      this.logs?.close();
      [this.logs, this.#attempt] = [opened, undefined];
      onOpened(source);
    }
  }

  /** Stops the opening, or forgets its error. */
  abandon(): void {
    this.#attempt?.control.abort();
    this.#attempt = undefined;
    this.#host.requestUpdate();
  }

  /** The same, at the user's wish. */
  cancel(): void {
    this.abandon();
    this.#listeners.onCancel?.();
  }

  close(): void {
    this.abandon();
    this.logs?.close();
    this.logs = undefined;
  }

  /** Its progress or its error. */
  render(): unknown {
    if (!this.#attempt) return nothing;
    const { source, onOpened, progress, error } = this.#attempt;
    const dismiss = this.logs && html`<button @click=${() => this.cancel()}>Dismiss</button>`;
    if (error) return openingProblem(error, (dateOrder) => void this.open({ ...source, dateOrder }, onOpened), dismiss);
    if (!("files" in source)) return html`<p class="notice" role="status">Opening…</p>`;
    return html`<div class="opening">
      <p role="status">Reading on this device…</p>
      ${progressBar("Reading", progress)}
      <p class="muted">${progress ? `${size(progress.done)} of ${size(progress.total)}` : "Starting"}</p>
      <button @click=${() => this.cancel()}>Cancel</button>
    </div>`;
  }
}

/** The warnings about the files that these logs were read from, if they were. */
export function fileWarnings(logs?: Logs): unknown {
  return logs instanceof OpenedFiles ? logs.report.warnings.map((warning) => html`<p class="notice">${prose(warning)}</p>`) : nothing;
}
