// What is in the bucket: the same format as in a folder, and never trusted blindly.

import assert from "node:assert/strict";
import { test } from "node:test";
import { openBucket } from "./support/bucket.mjs";
import { MIB, assertError, okJson, startEdge, startWrangler } from "./support/edge.mjs";
import { assertSameLines, generateLogs, kerf, kerfSearch, linesOf, scratchFolder, tryKerf } from "./support/programs.mjs";

const edge = await startEdge();
const bucket = await openBucket(edge);

test("R2 passes the tests that every Store must", async () => {
  const worker = await startWrangler("build/conformance/index.js");
  const response = await fetch(worker.origin);
  assert.equal(await response.text(), '"passed"\n', worker.server.output);
});

const logs = await generateLogs("json", 30 * MIB);
const lines = linesOf(logs);

/** Filters that a host hashed differently would miss what is present, or prune nothing. */
async function assertFiltersWork(search) {
  const step = Math.floor(lines.length / 12);
  for (const line of lines.filter((_, index) => index % step === 0)) {
    const id = JSON.parse(line).trace_id;
    const expected = lines.filter((candidate) => candidate.includes(id)).length;
    for (const filter of [id, id.slice(8, 24), `trace_id=${id}`, `/${id.toUpperCase()}/i`]) {
      const { rows, stats } = await search(`${filter} | count()`);
      assert.deepEqual(rows, [{ _count: expected }], filter);
      assert.ok(stats.blocks_pruned > 0, `${filter} pruned nothing`);
    }
  }
  const { rows, stats } = await search("0123456789abcdef0123456789abcdef");
  assert.deepEqual(rows, []);
  assert.equal(stats.blocks_pruned, stats.blocks);
}

test("WASM reads what native wrote", async () => {
  const folder = scratchFolder();
  await kerf(["ingest", folder, "-"], logs);
  await kerf(["compact", folder]);
  await bucket.upload(folder, "from-native");
  await kerf(["check", edge.url("from-native")]);
  assertSameLines(await kerf(["export", edge.url("from-native")]), logs);
  await assertFiltersWork((query) => edge.search("from-native", query));
});

test("native reads what WASM wrote", async () => {
  const folder = scratchFolder();
  await edge.ingest("from-wasm", logs);
  await edge.compact("from-wasm");
  await bucket.download("from-wasm", folder);
  await kerf(["check", folder]);
  assertSameLines(await kerf(["export", folder]), logs);
  await assertFiltersWork((query) => kerfSearch(folder, query));

  for (const command of ["ingest", "compact"]) {
    assert.match((await tryKerf([command, folder], { input: "more\n" })).stderr, /a Worker owns this repository.*kerf adopt/);
  }
  await kerf(["adopt", folder]);
  await kerf(["ingest", folder], "more\n");
  assert.deepEqual((await kerfSearch(folder, "count()")).rows, [{ _count: lines.length + 1 }]);
});

const HARMS = {
  missing: (repository, key) => bucket.delete(repository, key),
  empty: (repository, key) => bucket.put(repository, key, Buffer.alloc(0)),
  halved: (repository, key, bytes) => bucket.put(repository, key, bytes.subarray(0, bytes.length >> 1)),
  clipped: (repository, key, bytes) => bucket.put(repository, key, bytes.subarray(0, -1)),
  flipped: (repository, key, bytes) => bucket.put(repository, key, bytes.map((byte, at) => (at % 200 === 100 ? ~byte : byte))),
};

for (const [repository, harm] of Object.entries(HARMS)) {
  test(`a segment that is ${repository} is an error that names it, until it is restored`, async () => {
    await edge.ingest(repository, lines.slice(0, 1000).join("\n"));
    await edge.flush(repository);
    await edge.ingest(repository, lines.slice(1000, 2000).join("\n"));
    const key = (await bucket.keys(repository)).find((name) => name.endsWith(".seg"));
    const bytes = await bucket.get(repository, key);
    await harm(repository, key, bytes);

    for (const action of ["search", "export"]) {
      const error = await assertError(edge.post(`${repository}/${action}`, { limit: 5000 }), 500, "damaged");
      assert.ok(error.message.includes(key), error.message);
    }
    for (const command of ["check", "export"]) {
      const { status, stdout, stderr } = await tryKerf([command, edge.url(repository)]);
      assert.equal(status, 1);
      assert.ok(`${stdout}${stderr}`.includes(key), stderr);
    }

    await bucket.put(repository, key, bytes);
    assert.equal((await edge.search(repository, "", { limit: 5000 })).rows.length, 2000);

    // The cache now holds good bytes, which must not hide new damage from a check.
    await harm(repository, key, bytes);
    assert.ok(JSON.stringify(await okJson(await edge.post(`${repository}/check`))).includes(key));
  });
}

test("a repository whose objects are all deleted is gone, and its name is free", async () => {
  for (const isSearchedFirst of [true, false, true]) {
    await edge.ingest("deleted", "line\n");
    assert.equal(await edge.count("deleted"), 1);
    await edge.flush("deleted");
    for (const key of await bucket.keys("deleted")) await bucket.delete("deleted", key);
    if (isSearchedFirst) await assertError(edge.post("deleted/search", {}), 404, "no_repository");
  }
});

test("a damaged or lost head is an error, is not overwritten, and loses nothing once restored", async () => {
  await edge.ingest("headless", "flushed\n");
  await edge.flush("headless");
  const whole = await bucket.get("headless", "head");
  await edge.ingest("headless", "queued\n");
  for (const broken of [whole.subarray(0, -2), null]) {
    await (broken ? bucket.put("headless", "head", broken) : bucket.delete("headless", "head"));
    for (const action of ["search", "flush", "compact"]) {
      assert.match((await assertError(edge.post(`headless/${action}`, {}), 500, "damaged")).message, /`head`/);
    }
    assert.deepEqual((await bucket.keys("headless")).includes("head") ? await bucket.get("headless", "head") : null, broken);
  }
  await bucket.put("headless", "head", whole);
  assert.match((await edge.info("headless")).queue.error, /`head`/);
  assert.deepEqual((await edge.flush("headless")).queue, { events: 0, lag_ms: 0, error: null });
  assert.equal(await edge.count("headless"), 2);
});
