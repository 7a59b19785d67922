import type { Objects } from "../engine/protocol.ts";
import { RangeCache } from "./cache.ts";
import { KerfError } from "./error.ts";
import { bytesOf } from "./network.ts";

/** A repository that the browser holds, outside the page's own memory. */
export class Blobs implements Objects {
  readonly byKey = new Map<string, Blob>();
  readonly #ranges = new RangeCache();

  read(key: string, start: number, end: number): Promise<Uint8Array | undefined> {
    return this.#ranges.read(key, start, end, () => this.#bytes(this.byKey.get(key)?.slice(start, end)));
  }

  load(key: string): Promise<Uint8Array | undefined> {
    return this.#bytes(this.byKey.get(key));
  }

  clear(): void {
    this.byKey.clear();
    this.#ranges.clear();
  }

  async #bytes(blob?: Blob): Promise<Uint8Array | undefined> {
    try {
      return blob && (await bytesOf(blob));
    } catch {
      throw new KerfError("storage_failed", "These logs have been replaced or removed since they were opened. Open them again.");
    }
  }
}
