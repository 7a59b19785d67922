import { LRUCache } from "lru-cache";

/** Ranges of immutable objects. */
export class RangeCache {
  readonly #ranges: LRUCache<string, Uint8Array>;

  constructor(maxSize = 64 << 20) {
    this.#ranges = new LRUCache({ maxSize, sizeCalculation: (bytes) => bytes.length + 256 });
  }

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
