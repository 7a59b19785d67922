// Opens one source at a time for an element, and shows how that goes.

import { html, type ReactiveControllerHost } from "lit";
import { KerfError } from "../api/error.ts";
import { OpenedFiles } from "../api/logs.ts";
import { open } from "../api/open.ts";
import { size } from "../api/size.ts";
import type { EdgeSource, FileSource, HostSource, IngestReport, KeptSource, Logs, Progress } from "../api/types.ts";
import { openingProblem } from "./problem.ts";
import { progressBar } from "./status.ts";
import { prose } from "./text.ts";

export type AnySource = FileSource | KeptSource | HostSource | EdgeSource;

export class Opener {
  logs?: Logs;
  error?: KerfError;
  #source?: AnySource;
  #progress?: Progress;
  #opening?: AbortController;
  readonly #host: ReactiveControllerHost;
  readonly #onSettled: () => void;

  /** `onSettled` is called when there are `logs`, or an `error`. */
  constructor(host: ReactiveControllerHost, onSettled: () => void) {
    this.#host = host;
    this.#onSettled = onSettled;
  }

  get isOpening(): boolean {
    return this.#source !== undefined && !this.logs && !this.error;
  }

  /** How the open files were read. */
  get report(): IngestReport | undefined {
    return this.logs instanceof OpenedFiles ? this.logs.report : undefined;
  }

  async open(source: AnySource): Promise<void> {
    this.close();
    const { signal } = (this.#opening = new AbortController());
    const onProgress = (progress: Progress): void => {
      this.#progress = progress;
      this.#host.requestUpdate();
    };
    this.#source = source;
    const opened = await open({ ...source, signal, onProgress }).catch((thrown: unknown) => KerfError.from(thrown));
    if (signal.aborted) {
      if (!(opened instanceof KerfError)) opened.close();
      return;
    }
    if (opened instanceof KerfError) this.error = opened;
    else this.logs = opened;
    this.#host.requestUpdate();
    this.#onSettled();
  }

  close(): void {
    this.#opening?.abort();
    this.logs?.close();
    this.logs = this.error = this.#source = this.#progress = undefined;
    this.#host.requestUpdate();
  }

  /** Its progress, its error, or the warnings about its files. */
  render(): unknown {
    const [source, progress] = [this.#source, this.#progress];
    if (source && this.error) return openingProblem(this.error, (dateOrder) => void this.open({ ...source, dateOrder }));
    if (!source || this.logs) return this.report?.warnings.map((warning) => html`<p class="notice">${prose(warning)}</p>`);
    if (!("files" in source)) return html`<p class="notice" role="status">Opening…</p>`;
    return html`<div class="opening">
      <p role="status">Reading on this device…</p>
      ${progressBar("Reading", progress)}
      <p class="muted">${progress ? `${size(progress.done)} of ${size(progress.total)}` : "Starting"}</p>
      <button @click=${() => this.close()}>Cancel</button>
    </div>`;
  }
}
