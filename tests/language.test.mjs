// The language on workerd: parameters, stored files and queries, several repositories, and the cost guard.

import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { MIB, assertError, okJson, startEdge } from "./support/edge.mjs";
import { ROOT, generateLogs, kerf, kerfSearch, linesOf, scratchFolder, tryKerf } from "./support/programs.mjs";

const edge = await startEdge();
const put = (route, body) => fetch(`${edge.origin}/api/v1/repositories/${route}`, { method: "PUT", headers: { authorization: `Bearer ${edge.token}` }, body });
const rows = async (...args) => (await edge.search(...args)).rows;
for (const name of ["web-1", "web-2", "db"]) await edge.ingest(name, "user=ann ms=5\nuser=bob ms=70\n");
await edge.flush("web-1");

test("params are values, of any simple type, or lists", async () => {
  assert.deepEqual(await rows("db", "user=?who ms=?ms | count()", { params: { who: "b*", ms: 70 } }), [{ _count: 1 }]);
  assert.deepEqual(await rows("db", "user=?who | count()", { params: { who: "x or *n" } }), [{ _count: 0 }]);
  assert.deepEqual(await rows("db", "in(user, values=?who) | count()", { params: { who: ["ann", "bob"] } }), [{ _count: 2 }]);
  await assertError(edge.post("db/search", { query: "user=?who" }), 400, "bad_query");
  await assertError(edge.post("db/search", { query: "user=?who", params: { who: {} } }), 400, "bad_request");
});

test("a search spans a list or a pattern, queues included, and nothing else takes one", async () => {
  for (const pattern of ["web-*", "web-1,web-2", "web-2%2Cweb-%2A"]) {
    assert.deepEqual(await rows(pattern, "groupBy(#repo)"), [{ "#repo": "web-1", _count: 2 }, { "#repo": "web-2", _count: 2 }]);
  }
  assert.equal(linesOf(await kerf(["export", edge.url("web-*,db")])).length, 6);
  assert.deepEqual(await rows("db", 'join({user=bob}, field=user, repo="web-1") | sum(ms)'), [{ _sum: 70 }]);
  assert.match((await assertError(edge.post("db,gone/search", {}), 404, "no_repository")).message, /`gone`/);
  await assertError(edge.post("none-*/search", {}), 404, "no_repository");
  await assertError(edge.post("web-*/events", "line"), 400, "bad_request");
});

test("searches of many repositories have the long queues flushed, and do not wait for each other", async () => {
  const names = Array.from({ length: 12 }, (_, n) => `fleet-${n}`);
  await Promise.all(names.map((name) => edge.configure(name, {})));
  for (let n = 0; n < 15; n++) await edge.ingest("fleet-0", randomBytes(45_000).toString("base64"));
  assert.deepEqual(await Promise.all([1, 2, 3].map(() => edge.count("fleet-*"))), [15, 15, 15]);
  assert.equal((await edge.info("fleet-0")).queue.events, 0);
});

test("lookup files and saved queries belong to their repository", async () => {
  await okJson(await put("db/files/teams.csv", "user,team\nann,red\n"));
  await kerf(["queries", "put", edge.url("db"), "acme/base:By team", "match(teams.csv, field=user) | groupBy(team)"]);
  assert.deepEqual(await rows("db", '$"acme/base:By team"()'), [{ team: "red", _count: 1 }]);
  assert.equal(`${await kerf(["files", "get", edge.url("db"), "teams.csv"])}`, "user,team\nann,red\n");
  assert.deepEqual((await okJson(await edge.request("GET", "db/queries"))).items.map(({ name }) => name), ["acme/base:By team"]);
  await assertError(edge.post("web-1/search", { query: "readFile(teams.csv)" }), 400, "bad_request");
  await assertError(put("db/queries/slip", "gruopBy(x)"), 400, "bad_query");
  await assertError(put("db/files/huge.csv", Buffer.alloc(8 * MIB + 1, "a\n")), 413, "too_large");
  await kerf(["files", "delete", edge.url("db"), "teams.csv"]);
  await assertError(edge.request("GET", "db/files/teams.csv"), 404, "not_found");
});

test("the largest lookup file and a list of 10,000 ids fit", async () => {
  const ids = Array.from({ length: 200_000 }, randomUUID);
  await edge.ingest("ids", ids.slice(0, 20_000).map((id) => `id=${id}\n`).join(""));
  await okJson(await put("ids/files/ids.csv", `id,n\n${ids.map((id, n) => `${id},${n % 1000}\n`).join("")}`));
  assert.deepEqual(await rows("ids", "match(ids.csv, field=id) | sum(n)"), [{ _sum: 20 * 499_500 }]);
  assert.equal(await edge.count("ids", `in(id, values=${JSON.stringify(ids.slice(15_000, 25_000))})`), 5000);
});

test("the guard refuses by the repository's setting, and offers a range that passes", async () => {
  await edge.ingest("busy", Array.from({ length: 120_000 }, (_, n) => `{"ts":${1_800_000_000 + n},"id":"t${n}"}\n`).join(""));
  const error = await assertError(edge.post("busy/search", { query: "groupBy(id)" }), 422, "too_many_groups");
  assert.ok(error.field === "id" && error.estimate > 90_000 && error.message.includes(new Date(error.start).toISOString().slice(0, 16)), error.message);
  assert.ok((await rows("busy", "groupBy(id)", { start: error.start, end: error.end })).length > 10_000);
  assert.match((await tryKerf(["search", edge.url("busy"), "groupBy(id)"])).stderr, /`id` has the most values.*too_many_groups/);
  assert.deepEqual(await rows("busy", "groupBy(id, limit=max) | count()"), [{ _count: 120_000 }]);

  const { estimate } = await okJson(await edge.post("busy/explain", { query: "groupBy(id)" }));
  assert.ok(estimate.max_groups === 50_000 && estimate.groups > 90_000 && estimate.refusal);
  await edge.configure("busy", { max_groups: 120_000 });
  assert.deepEqual(await rows("busy", "groupBy(id) | count()"), [{ _count: 120_000 }]);
});

test("fields and warnings reach the command line, with any output", async () => {
  const { events, fields } = await okJson(await edge.request("GET", "web-*/fields?start=1h"));
  assert.deepEqual([events, fields.find(({ name }) => name === "ms").max], [4, 70]);
  assert.match(`${await kerf(["fields", edge.url("db"), "--start", "1h"])}`, /user +2 +2 +ann \(1\), bob \(1\)/);
  assert.match(`${await kerf(["explain", edge.url("db"), "user=ann"])}`, /about 2 in range, of which about 1 match/);
  for (const format of ["raw", "json"]) {
    assert.match((await tryKerf(["search", edge.url("db"), "üser=ann", "-o", format])).stderr, /warning: .*`üser`; did you mean `user`/);
  }
});

test("every function's example gives the same rows in WASM as natively", async () => {
  const [folder, logs] = [scratchFolder(), Buffer.concat([await generateLogs("access", MIB), await generateLogs("text", MIB)])];
  await kerf(["ingest", folder], logs);
  await edge.ingest("examples", logs);
  const page = await readFile(join(ROOT, "docs/functions.md"), "utf8");
  const examples = [...page.matchAll(/^\| `.* \| `(.*)` \|$/gm)].map(([, example]) => example.replaceAll("\\|", "|").replaceAll("duration_ms", "bytes"));
  assert.ok(examples.length > 60);
  for (const query of examples.filter((example) => !/now\(\)|teams\.csv/.test(example))) {
    const [native, wasm] = await Promise.all([folder, edge.url("examples")].map((repository) => kerfSearch(repository, query, "--limit", "300", "--threads", "1")));
    assert.deepEqual(wasm.rows, native.rows, query);
  }
});

test("split of long arrays stays within the Worker's memory, in an aggregate and in a page", async () => {
  const event = (n) => `${JSON.stringify({ a: Array.from({ length: 300 }, (_, at) => n + at), b: Array.from({ length: 30 }, (_, at) => at) })}\n`;
  await edge.ingest("arrays", Array.from({ length: 5000 }, (_, n) => event(n)).join(""));
  assert.deepEqual(await rows("arrays", "split(a) | sum(a)"), [{ _sum: 300 * ((4999 * 5000) / 2) + 5000 * ((299 * 300) / 2) }]);
  assert.deepEqual(await rows("arrays", "a[0] < 500 | split(a) | split(b) | count()"), [{ _count: 500 * 300 * 30 }]);
  const page = await edge.search("arrays", "split(a)");
  assert.ok(page.rows.length >= 300 && page.cursor);
});
