// Formats, archives, zones, parsers and resumed files on workerd.

import assert from "node:assert/strict";
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { constants, gzipSync, zstdCompressSync } from "node:zlib";
import { MIB, assertError, okJson, startEdge } from "./support/edge.mjs";
import { assertSameLines, generateLogs, kerf, kerfSearch, scratchFolder, tryKerf } from "./support/programs.mjs";

const edge = await startEdge();
const TIME = "2026-03-04T05:06:07Z";
const T = Date.parse(TIME);
const rows = async (...args) => (await edge.search(...args)).rows;
const send = (method, path, body, token = edge.token) => fetch(`${edge.origin}${path}`, { method, headers: { authorization: `Bearer ${token}` }, body });

const SAMPLES = {
  array: `[\n {"ts":"${TIME}",\n  "s":"},{"},\n {"ts":"${TIME}","n":2}\n]`,
  table: 'Report\n\nWhen;id;msg\r\n14/03/2026 05:06;1;"a;\n""b"""\r\n;;\r\n04/03/2026 05:06;2;c',
  syslog: `<13>1 ${TIME} h a 1 - [i k="v"] up\nWed Mar  4 05:06:07 2026 ERROR boom\n\tat a.B\nts=${TIME} cr=x\r\r\n`,
  containers: `${TIME} stdout P {"a":\n${TIME} stderr F oops\n${TIME} stdout F 1}\n{"log":"x","stream":"stdout","time":"${TIME}"}\n{"log":"y\\n","stream":"stdout","time":"${TIME}"}`,
  utf16: Buffer.from(`\ufeff{"ts":"${TIME}","m":"é🚀"}\r\n`, "utf16le"),
};

test("a folder, a request and the CLI's upload give the same events, from any archive", async () => {
  const events = async (repository) => (await kerfSearch(repository, "drop([@id, @source])")).rows;
  for (const [name, sample] of Object.entries(SAMPLES)) {
    const [folder, path] = [scratchFolder(), join(scratchFolder(), name)];
    writeFileSync(path, gzipSync(sample));
    for (const repository of [folder, edge.url(`${name}-cli`)]) await kerf(["ingest", repository, path]);
    const bodies = { plain: sample, gzip: gzipSync(sample), zstd: zstdCompressSync(sample) };
    for (const [form, body] of Object.entries(bodies)) await edge.ingest(`${name}-${form}`, body);
    const expected = await events(folder);
    assert.ok(expected.length > 0 && expected.every((event) => event["@timestamp"] < T + 1e9));
    for (const form of ["cli", ...Object.keys(bodies)]) assert.deepEqual(await events(edge.url(`${name}-${form}`)), expected, `${name}, ${form}`);
  }
});

test("the request's zone wins over the repository's, and the reply says how it was read", async () => {
  await edge.configure("zones", { timezone: "Europe/Berlin" });
  const { formats, times, zones } = await edge.ingest("zones", "2026-03-04 06:06:07 a");
  assert.deepEqual([formats, times, zones], [{ text: 1 }, { line: 1 }, { "Europe/Berlin": 1 }]);
  await okJson(await edge.post("zones/events?timezone=+05:30&date_order=dmy", "04/03/2026 10:36:07 b"));
  assert.deepEqual(await rows("zones", "groupBy(@timestamp)"), [{ "@timestamp": T, _count: 2 }]);
  assert.match((await edge.ingest("zones", "04/03/2026 05:06:07 c")).warnings[0], /either way round.*date_order/);
  for (const query of ["timezone=Mars", "parser=jsno", "date_order=ydm"]) await assertError(edge.post(`zones/events?${query}`, "x"), 400, "bad_request");
});

test("an archive that is cut off, or too large once inflated, stores nothing", async () => {
  const logs = await generateLogs("json", 2 * MIB);
  for (const pack of [gzipSync, zstdCompressSync]) {
    const cut = await assertError(edge.post("archives/events", pack(logs).subarray(0, 60_000)), 400, "bad_request");
    assert.match(cut.message, /cut off after 60000 bytes.*nothing was stored/);
    assert.match((await assertError(edge.post("archives/events", pack(Buffer.alloc(101 * MIB))), 413, "too_large")).message, /100 MiB/);
  }
  const wide = zstdCompressSync(await generateLogs("json", 30 * MIB), { params: { [constants.ZSTD_c_windowLog]: 23 } });
  const { accepted } = await edge.ingest("archives", wide, { "content-encoding": "zstd" });
  assert.equal(await edge.count("archives"), accepted);
});

test("an array larger than an event may be is streamed", async () => {
  const lines = (await generateLogs("json", 20 * MIB)).toString().trimEnd().split("\n");
  assert.deepEqual((await edge.ingest("array", `[${lines.join(",")}]`)).formats, { json: lines.length });
});

test("a file is taken once, while its mark is queued, after a flush, and with an ingest token", async () => {
  const [path, logs] = [join(scratchFolder(), "app.log"), await generateLogs("text", MIB)];
  const { token } = await okJson(await send("POST", "/api/v1/tokens", JSON.stringify({ repository: "resumed", role: "ingest" })));
  const take = async () => (await tryKerf(["ingest", edge.url("resumed"), path], { token })).stderr;
  const half = logs.indexOf("\n2026", logs.length / 2) + 1;
  writeFileSync(path, logs.subarray(0, half));
  assert.match(await take(), /^Ingested [1-9]/);
  assert.match(await take(), /nothing is new/);
  appendFileSync(path, logs.subarray(half));
  assert.match(await take(), /appended/);
  await edge.compact("resumed");
  assert.match(await take(), /nothing is new/);
  await kerf(["check", edge.url("resumed")]);
  assertSameLines(await kerf(["export", edge.url("resumed")]), logs);
});

test("a parser can be tried, asked for, named by a shipper and bound to a token", async () => {
  const query = "/(?<user>\\w+) paid (?<sum>\\d+)/";
  const tried = await okJson(await edge.post("pay/parse", { text: "ann paid 1\nother", query }));
  assert.deepEqual([tried.rows[0].user, tried.rows[1]["@error"], tried.accepted], ["ann", "true", 2]);
  await assertError(edge.post("pay/parse", { text: "x", qeury: query }), 400, "bad_request");
  const { token } = await okJson(await send("POST", "/api/v1/tokens", JSON.stringify({ repository: "pay", role: "ingest", parser: "pay" })));
  const events = "/api/v1/repositories/pay/events";
  await assertError(send("POST", events, "ann paid 1", token), 503, "parser_failed");

  await kerf(["parsers", "put", edge.url("pay"), "pay", query]);
  assert.equal(JSON.parse(await kerf(["parsers", "test", edge.url("pay"), "--parser", "pay"], "bob paid 7")).sum, "7");
  await okJson(await send("POST", `${events}?parser=pay`, "ann paid 1"));
  await okJson(await send("POST", `${events}?parser=text`, "ann paid 2", token));
  await okJson(await send("POST", "/services/collector/event", '{"event":"ann paid 4"}', token));
  await okJson(await send("POST", "/api/v1/dataspaces/pay/ingest-messages", '[{"type":"pay","messages":["ann paid 8"]}]'));
  assert.deepEqual(await rows("pay", "#type=pay user=ann | [sum(sum), count()]"), [{ _sum: 15, _count: 4 }]);
});

test("a parser that makes much of each event stays within the Worker's memory", async () => {
  await kerf(["parsers", "put", edge.url("heavy"), "heavy", 'parseJson() | splitString(message, by="", as=letters)']);
  const logs = Buffer.concat([await generateLogs("json", 8 * MIB), Buffer.from(JSON.stringify({ message: "x".repeat(900_000) }))]);
  const { accepted } = await okJson(await edge.post("heavy/events?parser=heavy", logs));
  assert.deepEqual([await edge.count("heavy"), await edge.count("heavy", "service=*")], [accepted, accepted - 1]);
});
