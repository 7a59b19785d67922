import { KerfError } from "./error.ts";

/**
 * `fetch`, with a failure that names its cause. A page is not told why a request failed, but one that asks to see
 * nothing gets through to a host that only lacks CORS.
 */
export async function request(url: URL, init: RequestInit, corsAdvice: string): Promise<Response> {
  try {
    return await fetch(url, init);
  } catch {
    init.signal?.throwIfAborted();
    const probe = (): Promise<Response> => fetch(url, { method: "HEAD", mode: "no-cors", cache: "no-store", signal: init.signal });
    const answers = url.origin !== location.origin && (await probe().then(Boolean, () => false));
    init.signal?.throwIfAborted();
    if (answers) throw new KerfError("cors", `${url.origin} does not let this page read from it (CORS). ${corsAdvice}`);
    throw new KerfError("unreachable", `${url.origin} cannot be reached. Check the address and the connection, and that this page's Content-Security-Policy allows it.`);
  }
}

export async function bytesOf(body: Response | Blob): Promise<Uint8Array> {
  return new Uint8Array(await body.arrayBuffer());
}

export function absolute(address: string | URL): URL {
  const url = URL.canParse(address, document.baseURI) ? new URL(address, document.baseURI) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol)) {
    throw new KerfError("bad_request", `\`${String(address)}\` is not an http or https address.`);
  }
  return url;
}
