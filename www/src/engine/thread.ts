// Starts one worker, with the engine in it. The script and the WASM are fetched from beside this module, on first use.

import { type BirpcReturn, createBirpc } from "birpc";
import wasmUrl from "#wasm/kerf_bg.wasm?url";
import { KerfError } from "../api/error.ts";
import type { PageCalls, WorkerCalls } from "./protocol.ts";
import workerUrl from "./worker.ts?worker&url";

export type Remote = BirpcReturn<WorkerCalls, PageCalls>;

let wasm: Promise<Blob> | undefined;
let script: string | undefined;

async function fetchWasm(): Promise<Blob> {
  const response = await fetch(wasmUrl);
  if (!response.ok) throw new Error(`${response.url} answered ${response.status}`);
  return response.blob();
}

/** A worker's script must be of the page's origin, though it may import one that is not. */
function scriptUrl(): string {
  const url = new URL(workerUrl, location.href);
  const own = url.origin === location.origin ? url.href : URL.createObjectURL(new Blob([`import ${JSON.stringify(url)}`], { type: "text/javascript" }));
  const policy = window.trustedTypes?.createPolicy("kerf", { createScriptURL: (given: string) => given });
  return (policy?.createScriptURL(own) ?? own) as string;
}

export class Thread {
  /** How many jobs it has in hand. */
  load = 0;
  idleTimer?: ReturnType<typeof setTimeout>;
  readonly ready: Promise<Remote>;
  readonly #worker: Worker;
  readonly #remote: Remote;
  #ending?: KerfError;

  constructor(calls: PageCalls, helpers: number) {
    const worker = (this.#worker = new Worker((script ??= scriptUrl()), { type: "module", name: "kerf" }));
    this.#remote = createBirpc<WorkerCalls, PageCalls>(calls, {
      post: (message) => worker.postMessage(message),
      on: (receive) => worker.addEventListener("message", (event) => receive(event.data)),
      timeout: -1,
    });
    worker.addEventListener("error", (event) => {
      event.preventDefault();
      this.end(event.message ? crashed(event.message) : unstarted("its worker's script did not load"));
    });
    this.ready = this.#start(helpers);
    // Whoever has a job for it hears of a failure.
    this.ready.catch(() => undefined);
  }

  get hasEnded(): boolean {
    return this.#ending !== undefined;
  }

  /** Fails the jobs that it has in hand. */
  end(reason = new KerfError("engine_failed", "The engine was stopped.")): void {
    this.#ending ??= reason;
    clearTimeout(this.idleTimer);
    this.#worker.terminate();
    void this.#remote.$rejectPendingCalls(({ reject }) => reject(reason));
    this.#remote.$close();
  }

  async #start(helpers: number): Promise<Remote> {
    try {
      await this.#remote.start(await (wasm ??= fetchWasm()), helpers);
      return this.#remote;
    } catch (error) {
      if (!this.hasEnded) wasm = undefined;
      const reason = this.#ending ?? unstarted(KerfError.from(error).message);
      this.end(reason);
      throw reason;
    }
  }
}

function unstarted(reason: string): KerfError {
  const advice = "Serve all of Kerf's files from one folder. A Content-Security-Policy must allow its worker, and 'wasm-unsafe-eval'.";
  return new KerfError("engine_failed", `Kerf's engine could not start (${reason}). ${advice}`);
}

export function crashed(reason: string): KerfError {
  return new KerfError("engine_failed", `Kerf's engine stopped (${reason}). This device may have too little memory for that; try fewer logs or a narrower search.`);
}
