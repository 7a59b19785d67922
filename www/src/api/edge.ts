// A repository that a Worker scans.

import { untilAborted } from "./abort.ts";
import { isFault, KerfError } from "./error.ts";
import type { Route, Source } from "./logs.ts";
import { absolute, bytesOf, request } from "./network.ts";
import { lastRecord, SEQUENCE_TYPE } from "./records.ts";
import type { Control, EdgeSource, GetToken } from "./types.ts";

const API = "/api/v1/repositories";
const MAX_BUSY_TRIES = 4;

export class Edge implements Source {
  readonly #repository: string;
  readonly #getToken?: GetToken;
  #token?: Promise<string>;

  constructor({ endpoint, token, getToken }: EdgeSource) {
    const { origin, pathname } = absolute(endpoint);
    const [, folder = "", name] = /^(.*)\/([^/]+)\/?$/.exec(pathname) ?? [];
    if (name === undefined) throw new KerfError("bad_request", `An endpoint ends in its repository's name, as in ${origin}/demo.`);
    this.#repository = `${origin}${folder.endsWith(API) ? folder : folder + API}/${name}`;
    this.#getToken = getToken;
    if (token !== undefined) this.#token = Promise.resolve(token);
  }

  async ask(route: Route, body: object, { signal, onProgress }: Control & { signal: AbortSignal }): Promise<Uint8Array> {
    const url = new URL(route === "info" ? this.#repository : `${this.#repository}/${route}`);
    if (route === "fields") {
      for (const [name, value] of Object.entries(body)) if (value != null) url.searchParams.set(name, String(value));
    }
    const headers = { accept: `${SEQUENCE_TYPE}, application/json` };
    const init = route === "search" ? { method: "POST", body: JSON.stringify(body), headers, signal } : { signal };
    for (let tries = 1, isRenewed = false; ; tries++) {
      const token = (this.#token ??= (async () => (await this.#getToken?.()) ?? "")());
      let response = await call(url, await this.#waitFor(token, signal), init);
      if (response.body && response.headers.get("content-type") === SEQUENCE_TYPE) response = await lastRecord(response.body, onProgress);
      if (response.ok && response.headers.get("content-type") === "application/json") return bytesOf(response);
      if (response.status === 401 && this.#getToken && !isRenewed) {
        // Searches that fail together share one new token.
        if (this.#token === token) this.#token = undefined;
        isRenewed = true;
      } else if (response.status === 429 && tries < MAX_BUSY_TRIES) {
        await untilAborted(new Promise((resolve) => setTimeout(resolve, 1000 * (Number(response.headers.get("retry-after")) || 1))), signal);
      } else {
        throw await failure(response);
      }
    }
  }

  /** A token that failed, or that nobody waits for any longer, is asked for again next time. */
  async #waitFor(token: Promise<string>, signal: AbortSignal): Promise<string> {
    try {
      return await untilAborted(token, signal);
    } catch (error) {
      if (this.#token === token && this.#getToken) this.#token = undefined;
      throw error;
    }
  }
}

/** One request to a Worker's API. */
export function call(url: URL, token: string, init: Omit<RequestInit, "headers"> & { headers?: Record<string, string> } = {}): Promise<Response> {
  if (!/^[ -~]*$/.test(token.trim())) throw new KerfError("unauthorized", "The token has characters that no token has.");
  const headers = { ...init.headers, authorization: `Bearer ${token.trim()}` };
  return request(url, { ...init, headers }, "Kerf's Worker allows any origin, so check that the endpoint is one, and what stands in front of it.");
}

export async function failure(response: Response): Promise<KerfError> {
  const body = (await response.json().catch(() => null)) as { error?: unknown } | null;
  if (isFault(body?.error)) return KerfError.from(body.error);
  return new KerfError("bad_reply", `${response.url} answered ${response.status}, and not as Kerf does. Check the endpoint.`);
}
