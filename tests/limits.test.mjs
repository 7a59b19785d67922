// Large, hostile and broken uploads, and heavy searches, inside 96 MiB of WASM memory.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { openBucket } from "./support/bucket.mjs";
import { MIB, assertError, patiently, startEdge, until } from "./support/edge.mjs";
import { ROOT, generateLogs, linesOf, noise } from "./support/programs.mjs";

const edge = await startEdge();
const bucket = await openBucket(edge);
const logs = await generateLogs("json", 100 * MIB);
const events = linesOf(logs).map((line) => JSON.parse(line));

const HEAVY_QUERIES = [
  "count(trace_id, distinct=true)",
  "top(user_id, limit=10)",
  "groupBy(service, function=percentile(http.duration_ms, percentiles=[99]))",
  "timeChart(level, span=1h)",
  "sort(http.duration_ms, limit=1000)",
  "/e.*[0-9]{3}.*s/i | count()",
  "tail(5000)",
  "",
];

test("the module itself caps its memory", async () => {
  // The memory section: one memory, with a minimum, and a maximum of 1536 pages of 64 KiB.
  const wasm = await readFile(join(ROOT, "build/worker/index_bg.wasm"));
  assert.ok(/\x05\x05\x01\x01[\x01-\x7f]\x80\x0c/.test(wasm.toString("latin1")));
});

test("a body of exactly 100 MiB is stored", async () => {
  const body = Buffer.concat([logs, Buffer.alloc(100 * MIB - logs.length, "\n")]);
  assert.equal((await edge.ingest("big", body)).accepted, events.length);
  assert.equal(await edge.count("big", "level=ERROR"), events.filter(({ level }) => level === "ERROR").length);
});

test("heavy searches and uploads at once get the answers they get alone", async () => {
  const search = (query) => patiently(() => edge.post("big/search", { query, limit: 10_000 }));
  const alone = [];
  for (const query of HEAVY_QUERIES) alone.push((await search(query)).rows);

  const uploads = [logs, noise(40 * MIB), await generateLogs("access", 30 * MIB), ...Array(20).fill(logs.subarray(0, 100_000))];
  const [reports, replies] = await Promise.all([
    Promise.all(uploads.map((body) => patiently(() => edge.post("crowded/events", body)))),
    Promise.all([...HEAVY_QUERIES, ...HEAVY_QUERIES, ...HEAVY_QUERIES].map(search)),
  ]);
  replies.forEach(({ rows }, index) => assert.deepEqual(rows, alone[index % alone.length]));
  assert.deepEqual(reports.map(({ accepted }) => accepted), uploads.map((body) => linesOf(body).length));
  assert.equal(await edge.count("crowded"), reports.reduce((sum, { accepted }) => sum + accepted, 0));
  assert.ok((await search("count()")).stats.memory_bytes <= 96 * MIB);
});

test("full segments are compacted beside eight uploads and four searches", async () => {
  await edge.ingest("full", logs);
  await edge.ingest("full", noise(12 * MIB));
  const { events: before } = await edge.flush("full");
  const upload = logs.subarray(0, logs.lastIndexOf("\n", 5_000_000) + 1);
  let [isCompacting, uploads] = [true, 0];
  const meanwhile = async (work) => {
    while (isCompacting) await work();
  };
  await Promise.all([
    edge.compact("full").finally(() => (isCompacting = false)),
    ...Array.from({ length: 8 }, () => meanwhile(() => patiently(() => edge.post("beside/events", upload)).then(() => uploads++))),
    ...HEAVY_QUERIES.slice(0, 4).map((query) => meanwhile(() => patiently(() => edge.post("full/search", { query })))),
  ]);
  assert.deepEqual([await edge.count("full"), await edge.count("beside")], [before, uploads * linesOf(upload).length]);
  assert.equal((await edge.info("full")).last_maintenance.error, null);
  assert.doesNotMatch(edge.server.output, /Critical|Reinitializing/);
});

test("bodies that cost the most memory for their size fit, beside searches", async () => {
  const object = (keys, line) => `{${Array.from({ length: keys }, (_, key) => `"k${line}_${key}":1`).join()}}\n`;
  const shapes = {
    "tiny-lines": "a\n".repeat(2 * MIB),
    "distinct-keys": Array.from({ length: 20_000 }, (_, line) => object(50, line)).join(""),
    "wide-events": Array.from({ length: 20 }, (_, line) => object(60_000, line)).join(""),
    "long-arrays": `{"a":[${"1,".repeat(400_000)}1]}\n`.repeat(10),
  };
  for (const [repository, body] of Object.entries(shapes)) {
    const [{ accepted }] = await Promise.all([edge.ingest(repository, body), edge.search("big", HEAVY_QUERIES[0])]);
    assert.equal(accepted, linesOf(body).length, repository);
    assert.equal(await edge.count(repository), accepted);
    await edge.compact(repository);
    assert.ok((await edge.search(repository, "")).rows.length > 0);
  }
});

test("300,000 long keys fit, in two searches at once", async () => {
  const user = (n) => `${n.toString(36)}@${"u".repeat(20)}.example.com`;
  const lines = Array.from({ length: 330_000 }, (_, n) => `{"user":"${user(n < 300_000 ? n : 7)}"}\n`);
  await edge.ingest("users", lines.join(""));
  const queries = ["top(user, limit=1)", "groupBy(user, limit=max) | count()"];
  const [top, groups] = await Promise.all(queries.map((query) => edge.search("users", query)));
  assert.deepEqual(top.rows, [{ user: user(7), _count: 30_001 }]);
  assert.deepEqual(groups.rows, [{ _count: 300_000 }]);
});

test("an aggregate that cannot fit is refused", async () => {
  await edge.ingest("unique", noise(60 * MIB));
  await assertError(edge.post("unique/search", { query: "groupBy(@rawstring, limit=max)" }), 422, "too_many_groups");
});

test("a body past 100 MiB is refused and stores nothing, however it comes", async () => {
  const declared = edge.startUpload("refused", { "content-length": 100 * MIB + 1 });
  await declared.send("only the start of it\n");
  assert.match((await assertError(declared.reply, 413, "too_large")).message, /100 MiB/);
  declared.destroy();

  const body = Buffer.concat([noise(20 * MIB), Buffer.alloc(80 * MIB + 1, `${"x".repeat(999)}\n`)]);
  await assertError(edge.post("refused/events", new Blob([body]).stream()), 413, "too_large");
  await assertError(edge.post("refused/events", gzipSync(body, { level: 1 }), { "content-encoding": "gzip" }), 413, "too_large");
  assert.deepEqual([await bucket.objects("refused"), await edge.count("refused")], [[], 0]);
});

for (const [repository, headers] of [["cut-sized", { "content-length": 50 * MIB }], ["cut-chunked", {}]]) {
  test(`an upload that is cut off stores nothing (${repository})`, async () => {
    const upload = edge.startUpload(repository, headers);
    await upload.send(noise(30 * MIB));
    await until("a segment is staged", async () => (await bucket.objects(repository)).length > 0);
    assert.equal(await edge.count(repository), 0);
    upload.destroy();
    await until("it is removed", async () => (await bucket.objects(repository)).length === 0);
    assert.equal((await edge.ingest(repository, logs.subarray(0, 2 * MIB))).accepted, await edge.count(repository));
  });
}

test("a stalled upload holds others off for a while, then is dropped", async () => {
  const stalled = edge.startUpload("stalled");
  await stalled.send(noise(30 * MIB));
  await until("a segment is staged", async () => (await bucket.objects("stalled")).length > 0);

  const [turnedAway, count] = await Promise.all([edge.post("stalled/events", new Blob(["waiting\n"]).stream()), edge.count("big")]);
  assert.equal(count, events.length);
  assert.match(turnedAway.headers.get("retry-after"), /^\d+$/);
  await assertError(turnedAway, 429, "busy");

  await until("its segments are removed", async () => (await bucket.objects("stalled")).length === 0);
  stalled.end("the rest\n");
  await assertError(stalled.reply, 408, "stalled");
  assert.equal((await edge.ingest("stalled", new Blob(["next\n"]).stream())).accepted, await edge.count("stalled"));
});
