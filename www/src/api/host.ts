// A repository's folder on a static host or in a bucket.

import { LRUCache } from "lru-cache";
import type { Objects } from "../engine/protocol.ts";
import { RangeCache } from "./cache.ts";
import { KerfError } from "./error.ts";
import { absolute, bytesOf, request } from "./network.ts";

/** Objects are at most 16 MB, and the browser moves blobs to the disk as it needs to. */
const MAX_WHOLE_OBJECTS = 64;

export class StaticHost implements Objects {
  readonly #folder: URL;
  readonly #ranges = new RangeCache();
  /** What a host that ignores Range has sent. */
  readonly #wholes = new LRUCache<string, Promise<Blob | undefined>>({ max: MAX_WHOLE_OBJECTS });

  constructor(url: string | URL) {
    this.#folder = absolute(url);
    this.#folder.pathname = this.#folder.pathname.replace(/\/?$/, "/");
  }

  async check(signal?: AbortSignal): Promise<void> {
    if (await this.load("head", signal)) return;
    const { origin, pathname } = this.#folder;
    throw new KerfError("no_repository", `There is no repository at ${origin}${pathname}. Check the address: it is that of a public folder which \`kerf ingest FOLDER FILE\` has made.`);
  }

  async load(key: string, signal?: AbortSignal): Promise<Uint8Array | undefined> {
    const response = await this.#get(key, { signal });
    return response && bytesOf(response);
  }

  read(key: string, start: number, end: number, signal?: AbortSignal): Promise<Uint8Array | undefined> {
    return this.#ranges.read(key, start, end, async () => {
      const part = this.#wholes.has(key) ? "whole" : await this.#readPart(key, start, end, signal);
      if (part !== "whole") return part;
      const whole = await (this.#wholes.get(key) ?? this.#hold(key, this.#get(key, {})));
      return whole && bytesOf(whole.slice(start, end));
    });
  }

  clear(): void {
    this.#ranges.clear();
    this.#wholes.clear();
  }

  async #readPart(key: string, start: number, end: number, signal?: AbortSignal): Promise<Uint8Array | "whole" | undefined> {
    // Other searches may come to wait for a whole object, so this one's signal must then let go of it.
    const fetching = new AbortController();
    const abort = (): void => fetching.abort();
    signal?.addEventListener("abort", abort);
    try {
      const response = await this.#get(key, { headers: { range: `bytes=${start}-${end - 1}` }, signal: fetching.signal });
      if (response?.status === 416) return new Uint8Array();
      if (response?.status !== 200) return response && (await bytesOf(response));
      if (this.#wholes.has(key)) abort();
      else void this.#hold(key, Promise.resolve(response));
      return "whole";
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  }

  #hold(key: string, response: Promise<Response | undefined>): Promise<Blob | undefined> {
    const whole = response.then((found) => found?.blob());
    this.#wholes.set(key, whole);
    void whole.catch(() => undefined).then((blob) => blob ?? this.#wholes.delete(key));
    return whole;
  }

  /** Past the browser's cache, which could give an old `head`, and takes one range of an object at a time. */
  async #get(key: string, init: RequestInit): Promise<Response | undefined> {
    const url = new URL(this.#folder);
    url.pathname += key;
    const advice = `Have it send \`Access-Control-Allow-Origin: ${location.origin}\`, or \`*\`. In a bucket, add a CORS rule that allows GET and the header Range from this origin.`;
    const response = await request(url, { ...init, cache: "no-store" }, advice);
    // A bucket that cannot be listed says 403 of what it lacks, and a host of single-page apps sends its page.
    const isPage = response.ok && response.headers.get("content-type")?.startsWith("text/html") && /^\s*</.test(await response.clone().text());
    if ([403, 404].includes(response.status) || isPage) return undefined;
    if (response.ok || response.status === 416) return response;
    throw new KerfError("storage_failed", `${url.origin}${url.pathname} answered ${response.status}.`);
  }
}
