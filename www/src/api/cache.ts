import { LRUCache } from "lru-cache";

const MAX_BYTES = 64 << 20;

/** Ranges of immutable objects. The page holds it, so that all the workers share it. */
export class RangeCache {
  readonly #ranges = new LRUCache<string, Uint8Array>({ maxSize: MAX_BYTES, sizeCalculation: (bytes) => bytes.length + 256 });

  async read(key: string, start: number, end: number, read: () => Promise<Uint8Array | undefined>): Promise<Uint8Array | undefined> {
    const name = `${key} ${start} ${end}`;
    const bytes = this.#ranges.get(name) ?? (start === end ? new Uint8Array() : await read());
    if (bytes?.length === end - start) this.#ranges.set(name, bytes);
    return bytes;
  }

  clear(): void {
    this.#ranges.clear();
  }
}
