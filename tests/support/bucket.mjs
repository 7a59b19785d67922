// Direct access to the emulated R2 bucket behind a running Worker.

import { mkdir, readFile, readdir, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { after } from "node:test";
import { getPlatformProxy } from "wrangler";
import { ROOT, scratchFolder } from "./programs.mjs";

export async function openBucket(edge) {
  // The bucket alone: the Worker's own configuration would start a second set of Durable Objects.
  const configPath = join(scratchFolder(), "wrangler.toml");
  await writeFile(configPath, (await readFile(join(ROOT, "wrangler.toml"), "utf8")).match(/\[\[r2_buckets\]\][^[]*/)[0]);
  const proxy = await getPlatformProxy({
    configPath,
    persist: { path: join(edge.data, "v3") },
    remoteBindings: false,
  });
  after(() => proxy.dispose());
  const r2 = proxy.env.LOGS;
  const prefix = (repository) => `repositories/${repository}/`;

  const bucket = {
    r2,
    /** The keys of a repository, relative to it. */
    async keys(repository) {
      const { objects } = await r2.list({ prefix: prefix(repository) });
      return objects.map(({ key }) => key.slice(prefix(repository).length));
    },
    /** The same, but for `head`. */
    objects: async (repository) => (await bucket.keys(repository)).filter((key) => key !== "head"),
    async get(repository, key) {
      return Buffer.from(await (await r2.get(prefix(repository) + key)).arrayBuffer());
    },
    /** How often `head` has been written: the second varint of its record. */
    async commits(repository) {
      const record = [...(await bucket.get(repository, "head")).subarray(12)];
      const varint = () => record.splice(0, record.findIndex((byte) => byte < 128) + 1).reduceRight((value, byte) => value * 128 + (byte & 127), 0);
      return varint(), varint();
    },
    put: (repository, key, bytes) => r2.put(prefix(repository) + key, new Uint8Array(bytes)),
    delete: (repository, key) => r2.delete(prefix(repository) + key),

    async upload(folder, repository) {
      for (const file of await readdir(folder, { recursive: true, withFileTypes: true })) {
        const path = join(file.parentPath, file.name);
        if (file.isFile()) await bucket.put(repository, relative(folder, path), await readFile(path));
      }
    },
    async download(repository, folder) {
      for (const key of await bucket.keys(repository)) {
        await mkdir(dirname(join(folder, key)), { recursive: true });
        await writeFile(join(folder, key), await bucket.get(repository, key));
      }
    },
  };
  return bucket;
}
