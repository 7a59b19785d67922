// The HTTP API, as docs/http.md describes it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { MIB, assertError, okJson, startEdge, startWrangler } from "./support/edge.mjs";
import { assertSameLines, generateLogs, linesOf } from "./support/programs.mjs";

const edge = await startEdge();
const ACTIONS = ["events", "search", "export", "check"];
const ORDERS = [
  '{"time":"2026-03-01T10:00:00Z","level":"INFO","price":1.50,"user":{"name":"ada"}}',
  '{"time":"2026-03-01T11:00:00Z","level":"ERROR","price":20,"msg":"card declined"}',
  '{"time":"2026-03-01T12:00:00Z","level":"INFO","price":3,"items":["a","b"]}',
];
await edge.ingest("orders", ORDERS.join("\n"));

const rawOf = ({ rows }) => rows.map((row) => row["@rawstring"]);

test("only /health and the page are served without the token", async () => {
  for (const path of ["/health", "/"]) assert.equal((await fetch(edge.origin + path)).status, 200);
  for (const action of ACTIONS) {
    for (const authorization of ["", "Bearer wrong", `Bearer ${edge.token}x`, edge.token]) {
      await assertError(edge.post(`orders/${action}`, { query: "" }, { authorization }), 401, "unauthorized");
    }
  }
  await assertError(fetch(`${edge.origin}/api/v1/unknown`), 401, "unauthorized");
  assert.equal(await edge.count("orders"), 3);
});

test("a Worker with no admin token refuses everything", async () => {
  const bare = await startWrangler("build/worker/index.js");
  for (const action of ACTIONS) {
    for (const authorization of ["Bearer ", "Bearer undefined"]) {
      const error = await assertError(bare.post(`orders/${action}`, "{}", { authorization }), 401, "unauthorized");
      assert.match(error.message, /KERF_ADMIN_TOKEN/);
    }
  }
});

test("events come newest first, as flat rows that keep their spelling", async () => {
  const reply = await edge.search("orders", "");
  assert.deepEqual(rawOf(reply), ORDERS.toReversed());
  assert.partialDeepStrictEqual(reply.rows[2], { "@timestamp": Date.parse("2026-03-01T10:00:00Z"), price: "1.50", "user.name": "ada" });
  assert.equal(reply.rows[0]["items[1]"], "b");
  assert.partialDeepStrictEqual(reply, { cursor: null, columns: null, warnings: [] });
  const counters = "bytes_read object_reads round_trips segments segments_pruned blocks blocks_pruned events_matched memory_bytes";
  for (const name of counters.split(" ")) assert.ok(Number.isInteger(reply.stats[name]), name);
});

test("an aggregate comes whole, with its columns", async () => {
  const reply = await edge.search("orders", "groupBy(level, function=sum(price)) | sort(_sum)", { limit: 1 });
  assert.deepEqual(reply.columns, ["level", "_sum"]);
  assert.deepEqual(reply.rows, [{ level: "ERROR", _sum: 20 }, { level: "INFO", _sum: 4.5 }]);
  assert.equal(reply.cursor, null);
});

test("start is inclusive and end exclusive, as text or as milliseconds", async () => {
  const [start, end] = ["2026-03-01T11:00:00Z", "2026-03-01T12:00:00Z"];
  assert.deepEqual(rawOf(await edge.search("orders", "", { start, end })), [ORDERS[1]]);
  assert.deepEqual(rawOf(await edge.search("orders", "", { start: Date.parse(start), end: Date.parse(end) })), [ORDERS[1]]);
  await edge.ingest("ages", "2020-01-01T00:00:00Z old\n");
  await edge.ingest("ages", "timeless\n");
  assert.deepEqual(rawOf(await edge.search("ages", "", { start: "1h" })), ["timeless"]);
});

test("tags and the source come from the query string", async () => {
  const query = new URLSearchParams([["source", "/var/log/a b.log"], ["tag", "host=web=1"], ["tag", "zone=é&"]]);
  await okJson(await edge.post(`tagged/events?${query}`, "hello\n"));
  const { rows } = await edge.search("tagged", "hello");
  assert.partialDeepStrictEqual(rows, [{ "@source": "/var/log/a b.log", "#host": "web=1", "#zone": "é&" }]);
});

test("bytes that are not UTF-8 are stored as they came, with a warning", async () => {
  const line = Buffer.from("caf\xe9 \x00 \xff\n", "latin1");
  assert.match((await edge.ingest("bytes", line)).warnings.join(), /UTF-8/);
  assert.deepEqual(rawOf(await edge.search("bytes", "caf")), ["caf\ufffd \0 \ufffd"]);
  const exported = await edge.post("bytes/export", {});
  assert.deepEqual(Buffer.from(await exported.arrayBuffer()), line);
  assert.equal(exported.headers.get("kerf-events"), "1");
  assert.equal(exported.headers.get("kerf-cursor"), null);
});

test("a cursor walks through ties once each, blind to what arrives meanwhile", async () => {
  const batch = (name) => Array.from({ length: 150 }, (_, n) => `{"time":"2026-03-01T10:00:0${n % 3}Z","n":"${name}${n}"}`);
  for (const order of ["oldest", "newest"]) {
    const repository = `ties-${order}`;
    for (const name of "abc") await edge.ingest(repository, batch(name).join("\n"));
    const oldestFirst = [..."abc"].flatMap(batch).sort((a, b) => JSON.parse(a).time.localeCompare(JSON.parse(b).time));
    assert.equal((await edge.search(repository, "")).rows.length, 200);

    const seen = [];
    let page = { cursor: undefined };
    do {
      [page] = await Promise.all([
        edge.search(repository, "", { order, limit: 37, cursor: page.cursor }),
        page.cursor && edge.ingest(repository, batch("late").join("\n")),
      ]);
      seen.push(...rawOf(page));
    } while (page.cursor);
    assert.deepEqual(seen, order === "oldest" ? oldestFirst : oldestFirst.toReversed());
    assert.deepEqual((await edge.search(repository, "count()", { snapshot: page.snapshot })).rows, [{ _count: 450 }]);
    assert.ok((await edge.count(repository)) > 450);
  }
});

test("large events come in short pages that lose nothing", async () => {
  const lines = Array.from({ length: 40 }, (_, n) => `${n} ${"x".repeat(MIB - 10)}`);
  await edge.ingest("large", lines.join("\n"));
  const seen = [];
  let cursor;
  do {
    const page = await edge.search("large", "", { order: "oldest", cursor });
    assert.ok(page.rows.length < 20, `${page.rows.length} rows`);
    seen.push(...rawOf(page));
    cursor = page.cursor;
  } while (cursor);
  assert.ok(seen.join() === lines.join());
});

test("a line past 1 MiB is split, with a warning, and loses no byte", async () => {
  const line = `${"0123456789".repeat(MIB / 4)} needle`;
  const { accepted, warnings } = await edge.ingest("split", `${line}\n`);
  assert.equal(accepted, 3);
  assert.match(warnings.join(), /@part/);
  assert.ok(rawOf(await edge.search("split", "", { order: "oldest" })).join("") === line);
});

test("gzip is inflated, all its members; a broken one stores nothing", async () => {
  const logs = await generateLogs("json", 3 * MIB);
  const gzip = { "content-encoding": "gzip" };
  const members = Buffer.concat([logs.subarray(0, 12345), logs.subarray(12345)].map((part) => gzipSync(part)));
  assert.equal((await edge.ingest("zipped", members, gzip)).accepted, linesOf(logs).length);

  const flipped = Buffer.from(members);
  flipped[flipped.length - 6] ^= 1;
  for (const broken of [members.subarray(0, -3), members.subarray(0, 50_000), flipped, Buffer.concat([members, logs]), logs]) {
    await assertError(edge.post("zipped/events", broken, gzip), 400, "bad_request");
  }
  const exported = await edge.post("zipped/export", { limit: 100_000 });
  assertSameLines(Buffer.from(await exported.arrayBuffer()), logs);
});

test("concurrent ingests all succeed and lose nothing", async () => {
  const batches = Array.from({ length: 100 }, (_, batch) => [0, 1, 2].map((n) => `{"batch":${batch},"n":${n}}`));
  await Promise.all(batches.map((lines) => edge.ingest("busy", lines.join("\n"))));
  const pages = await Promise.all(batches.map(() => edge.search("busy", "", { limit: 1000 })));
  for (const page of pages) assert.deepEqual(rawOf(page).sort(), batches.flat().sort());
  assert.equal(new Set(pages[0].rows.map((row) => row["@id"])).size, 300);
});

test("a bad query gets its position and a caret", async () => {
  const error = await assertError(edge.post("orders/search", { query: "level=INFO\n| gruopBy(level)" }), 400, "bad_query");
  assert.deepEqual([error.line, error.column], [2, 3]);
  assert.match(error.message, /gruopBy\(level\)\n *\^/);
  await assertError(edge.post("orders/search", { query: "(".repeat(20_000) }), 400, "bad_query");
});

test("bad requests get their status and a JSON error", async () => {
  const badBodies = [
    "{", "[]", { query: 1 }, { qeury: "x" }, { limit: -1 }, { limit: 10_001 }, { order: "up" },
    { start: "soon" }, { end: 1e300 }, { start: {} }, { cursor: "nonsense" }, { snapshot: "nonsense" },
  ];
  for (const body of badBodies) await assertError(edge.post("orders/search", body), 400, "bad_request");
  await assertError(edge.post("orders/export", { query: "count()" }), 400, "bad_request");
  for (const route of ["a%2Fb/events", ".hidden/events", "orders/events?tag=novalue", "orders/events?tags=a%3Db"]) {
    await assertError(edge.post(route, "line\n"), 400, "bad_request");
  }
  for (const action of ["search", "export", "check"]) await assertError(edge.post(`absent/${action}`, {}), 404, "no_repository");
  await assertError(edge.post("orders/unknown", {}), 404, "not_found");
  await assertError(edge.post("orders/search", { query: "x".repeat(2 * MIB) }), 413, "too_large");
  await assertError(edge.post("orders/events", "line\n", { "content-encoding": "compress" }), 415, "unsupported_encoding");

  const got = await fetch(`${edge.origin}/api/v1/repositories/orders/search`, { headers: { authorization: `Bearer ${edge.token}` } });
  assert.equal(got.headers.get("allow"), "POST");
  await assertError(got, 405, "method_not_allowed");
  assert.equal(await edge.count("orders"), 3);
});
