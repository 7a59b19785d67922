// The largest and the costliest bodies of other products' routes, inside 96 MiB of WASM memory.

import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { openBucket } from "./support/bucket.mjs";
import { MIB, patiently, startEdge, until } from "./support/edge.mjs";
import { generateLogs, linesOf, noise } from "./support/programs.mjs";
import { ENVELOPES, eventsOf, field, ndjson, send, varint } from "./support/shipping.mjs";

const edge = await startEdge();
const bucket = await openBucket(edge);
const logs = await generateLogs("json", 30 * MIB);
await edge.ingest("searched", logs);
const bulkOf = (documents, indexOf = () => undefined) => documents.map((document, n) => `${ndjson({ index: { _index: indexOf(n) } })}${document}\n`).join("");
const noiseLines = (bytes) => linesOf(noise(bytes));

/** Sends while a heavy search holds its share of the memory, and gives the reply's text. */
async function beside(path, body, status, headers) {
  const search = patiently(() => edge.post("searched/search", { query: "count(trace_id, distinct=true)" }));
  const [response] = await Promise.all([send(edge, path, body, headers), search]);
  const text = await response.text();
  assert.equal(response.status, status, text.slice(0, 500));
  assert.doesNotMatch(edge.server.output, /Critical|Reinitializing/);
  return text;
}

async function assertRefused(path, body, reason, headers) {
  assert.match(await beside(`${path}?repository=refused`, body, 413, headers), reason);
  assert.deepEqual([await eventsOf(edge, "refused"), await bucket.objects("refused")], [[], []]);
}

test("a bulk request of 20 MiB is stored, into one repository or several", async () => {
  const documents = noiseLines(16 * MIB).map((message) => JSON.stringify({ message }));
  for (const [name, indexOf] of Object.entries({ one: () => "one-0", three: (n) => `three-${n % 3}`, late: (n) => `late-${Math.sign(n)}` })) {
    const body = bulkOf(documents, indexOf);
    assert.ok(body.length > 19 * MIB);
    const { errors, items } = JSON.parse(await beside("/_bulk", body, 200));
    assert.deepEqual([errors, items.length, await edge.count(`${name}-*`)], [false, documents.length, documents.length]);
  }
});

for (const [name, [path, status, envelop]] of Object.entries(ENVELOPES)) {
  test(`${name} takes 15 MiB that do not compress, and a line of 5 MiB`, async () => {
    const lines = noiseLines(15 * MIB).flatMap((_, n, all) => (n % 20 ? [] : [all.slice(n, n + 20).join(" ")]));
    await beside(`${path}?repository=${name}`, envelop(lines, { job: "j" }), status);
    assert.equal(await edge.count(name, "job=j"), lines.length);
    await beside(`${path}?repository=${name}-long`, envelop(["short", `${noise(5 * MIB)} needle`, "short"], {}), status);
    assert.deepEqual([await edge.count(`${name}-long`, "@part=* / needle$/"), await edge.count(`${name}-long`, "/^short$/")], [1, 2]);
  });
}

test("a body past its limit is refused, as sent or once inflated", async () => {
  const [path, , envelop] = ENVELOPES.hec;
  const body = envelop(Array(17).fill("x".repeat(MIB)), {});
  await assertRefused(path, body, /16 MiB/);
  await assertRefused(path, gzipSync(body), /16 MiB/, { "content-encoding": "gzip" });
  await assertRefused("/loki/api/v1/push", varint(2 ** 32 - 1), /16 MiB/);
  const bulk = bulkOf([...noiseLines(8 * MIB), ...Array(93).fill("x".repeat(MIB))].map((message) => `{"m":"${message}"}`));
  await assertRefused("/_bulk", gzipSync(bulk, { level: 1 }), /100 MiB/, { "content-encoding": "gzip" });
  await assertRefused("/_bulk", bulkOf(Array(200_001).fill("{}")), /200000 items/);
});

test("a bulk request for too many repositories stores nothing in any", async () => {
  assert.match(await beside("/_bulk", bulkOf(Array(65).fill("{}"), (n) => `spread-${n}`), 413), /64 repositories/);
  assert.deepEqual(await eventsOf(edge, "spread-*"), []);
});

test("shared fields cannot be multiplied without bound by tiny records", async () => {
  const attributes = (count, value) => Array.from({ length: count }, (_, n) => field(1, field(1, `k${n}`), field(2, field(1, value(n)))));
  const request = (shared, records) => field(1, field(1, Buffer.concat(shared)), field(2, Buffer.alloc(2 * records, "\x12\x00")));
  const values = noiseLines(MIB);
  await assertRefused("/v1/logs", request(attributes(20_000, () => "v"), 1_000_000), /160 MiB/);
  await assertRefused("/v1/logs", request(attributes(4000, (n) => values[n]), 1_000_000), /160 MiB/);
  await assertRefused("/v1/logs", request([], 8_000_000), /160 MiB/);
  await beside("/v1/logs?repository=wide", request(attributes(100, () => "v"), 20_000), 200);
  assert.equal(await edge.count("wide", "k99=v"), 20_000);
});

test("deep nesting is kept as text", async () => {
  const event = `{"a":${"[".repeat(200_000)}"core"${"]".repeat(200_000)}}`;
  await beside("/services/collector?repository=deep", `{"event":${event}}`, 200);
  await beside("/deep/_bulk", bulkOf([event]), 200);
  assert.equal(await edge.count("deep", "core"), 2);
});

test("overload is a 503 in each protocol's shape, and stores nothing", async () => {
  const stalled = edge.startUpload("stalled");
  await stalled.send(noise(30 * MIB));
  await until("a segment is staged", async () => (await bucket.objects("stalled")).length > 0);
  const turnAway = async (path, body) => {
    const response = await send(edge, `${path}?repository=turned-away`, new Blob([body]).stream());
    assert.deepEqual([response.status, response.headers.get("retry-after")], [503, "1"]);
    return [response.headers.get("content-type"), await response.text()];
  };
  const [bulk, hec] = await Promise.all([turnAway("/_bulk", bulkOf(["{}"])), turnAway("/services/collector", '{"event":1}')]);
  stalled.destroy();
  assert.match(bulk.join(), /^text\/plain.*busy/);
  assert.equal(JSON.parse(hec[1]).code, 9);
  assert.deepEqual(await eventsOf(edge, "turned-away"), []);
});
