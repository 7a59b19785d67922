// A long search tells how it is going, stops when its client leaves, and lets light searches by.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { assertAccessible, shows, startBrowser } from "./support/browser.mjs";
import { assertError, okJson, until } from "./support/edge.mjs";
import { kerfSearch, linesOf, tryKerf } from "./support/programs.mjs";
import { SEGMENTS, SLOW_FILTER, startRig } from "./support/rig.mjs";

const edge = await startRig();
const lines = linesOf(edge.logs);
const id = /"trace_id":"(\w+)"/.exec(lines.slice(-5000).join())[1];
const COUNT = `${SLOW_FILTER} | count()`;
const RARE = `/${id.replace(/(.)./g, "$1.")}/`;
/** The key is computed, so only the scan finds that there are too many. */
const REFUSED = `${SLOW_FILTER} | key := lower(@rawstring) | groupBy(key)`;
const STREAM = { accept: "application/json-seq" };
const SLOWLY = { pauseMillis: 100 };

await edge.order();
const { rows: counted } = await edge.search("logs", COUNT);

async function records(body) {
  const response = await edge.post("logs/search", body, STREAM);
  assert.deepEqual([response.status, response.headers.get("content-type")], [200, "application/json-seq"]);
  const [before, ...texts] = (await response.text()).split("\x1e");
  assert.equal(before, "");
  const all = texts.map((text) => JSON.parse(text));
  const last = all.pop();
  assert.ok(all.every(({ partial }) => partial === true) && !("partial" in last));
  return { partials: all, previews: all.filter(({ rows }) => rows), last };
}

/** Asserts that the scan has ended, well before its last block. */
async function assertStopped() {
  let pauses;
  await until("the scan stands still", async () => pauses === (pauses = (await sleep(1000), await edge.observed()).pauses));
  assert.ok(pauses < SEGMENTS - 5, `${pauses} pauses`);
}

test("an aggregate streams its progress and its answer so far, and then the plain reply", async () => {
  for (const variables of [{}, { KERF_FAN_OUT_BYTES: 1, KERF_SCANNERS: 1 }]) {
    await edge.order({ pauseMillis: 200, variables });
    const { partials, previews, last } = await records({ query: COUNT });
    const [done, counts] = [partials.map((it) => it.done), previews.map(({ rows }) => rows[0]._count)];
    assert.deepEqual([done, counts], [done, counts].map((figures) => figures.toSorted((a, b) => a - b)));
    assert.ok(new Set(counts).size > 1 && counts[0] < counted[0]._count && partials.every(({ total }) => total === SEGMENTS));
    assert.deepEqual([last.rows, Object.keys(last)], [counted, Object.keys(await edge.search("logs", "count()"))]);
  }
});

test("events are shown as they are found, and the page is the same", async () => {
  await edge.order();
  const body = { query: RARE, marks: true };
  const { rows, marks } = await okJson(await edge.post("logs/search", body));
  await edge.order({ pauseMillis: 150 });
  const { previews, last } = await records(body);
  assert.deepEqual([previews.at(-1).rows, last.rows, last.marks, last.cursor], [rows, rows, marks, null]);
  assert.ok(previews[0].done < SEGMENTS - 5);
});

test("a subquery's rows are never shown as the answer", async () => {
  await edge.order(SLOWLY);
  const { partials, previews } = await records({ query: `defineTable({${SLOW_FILTER} | top(service, limit=1)}, name=busy, include=[service]) | match(busy, field=service) | count(as=all)` });
  assert.ok(partials.length > 2);
  for (const { columns } of previews) assert.deepEqual(columns, ["all"]);
});

test("an error keeps its status, in the last record if the stream has begun", async () => {
  await edge.order({ pauseMillis: 200 });
  await assertError(edge.post("logs/search", { query: "count(" }, STREAM), 400, "bad_query");
  const { last } = await records({ query: REFUSED });
  assert.deepEqual([last.status, last.error.code], [422, "too_many_groups"]);
  await assertError(edge.post("logs/search", { query: REFUSED }), 422, "too_many_groups");
  const { status, stdout, stderr } = await tryKerf(["search", edge.url("logs"), REFUSED]);
  assert.deepEqual([status, stdout.length], [1, 0]);
  assert.match(stderr, /422 too_many_groups/);
});

test("the CLI prints only the whole answer", async () => {
  await edge.order(SLOWLY);
  assert.deepEqual((await kerfSearch(edge.url("logs"), COUNT)).rows, counted);
});

test("a search stops when its client leaves, streamed or not", async () => {
  await edge.order({ pauseMillis: 300 });
  const reader = (await edge.post("logs/search", { query: COUNT }, STREAM)).body.getReader();
  await reader.read();
  await reader.cancel();
  await assertStopped();
  for (const route of ["search", "export"]) {
    await edge.order({ pauseMillis: 300, leavesAt: 2 });
    await assertError(edge.post(`logs/${route}`, { query: RARE }), 499, "abandoned");
    await assertStopped();
  }
});

test("the app shows a partial result as such, and cancelling stops the search", async () => {
  await edge.order({ pauseMillis: 400 });
  const page = await (await startBrowser())(`${edge.origin}/#${new URLSearchParams({ token: edge.token, repository: "logs", q: `${SLOW_FILTER} | groupBy(level)`, view: "table" })}`);
  await shows(page, /^Partial result · \d+% searched/);
  await page.getByRole("cell", { name: "INFO" }).waitFor();
  await page.getByRole("button", { name: "Cancel", exact: true }).click();
  await shows(page, "Cancelled.");
  assert.equal(await page.getByRole("cell").count(), 0);
  await assertStopped();

  await edge.order(SLOWLY);
  await page.reload();
  await shows(page, "Partial result");
  await shows(page, /^\d rows in/);
  await assertAccessible(page);
  await page.close();
});

test("a scan gives way between blocks, though every read is cached", async () => {
  for (const query of [COUNT, RARE]) {
    await edge.order();
    await edge.search("logs", query);
    assert.ok((await edge.observed()).pauses >= SEGMENTS - 3);
  }
});

test("light searches pass heavy ones that hold and await all the usual memory", async () => {
  await edge.order();
  const light = [id, "level=ERROR", "count()", "groupBy(level)"];
  const rowsOf = async (query) => (await edge.search("logs", query)).rows;
  const expected = await Promise.all(light.map(rowsOf));
  await edge.order({ holds: 2 });
  let ended = 0;
  const heavy = () => rowsOf(COUNT).finally(() => ended++);
  const running = [heavy(), heavy()];
  await until("both are held", async () => (await edge.observed()).holds === 0);
  running.push(heavy(), heavy());
  assert.deepEqual([await Promise.all(light.map(rowsOf)), ended], [expected, 0]);
  await edge.order();
  assert.deepEqual(await Promise.all(running), Array(4).fill(counted));
});

test("with 16 clients searching while ingest runs, each request gets its answer or a 429", async () => {
  await edge.order();
  const { snapshot } = await edge.search("logs", "count()");
  const queries = [id, "", COUNT, RARE, "top(user_id)", "timeChart(level)", "sort(http.duration_ms, limit=5)", "count(trace_id, distinct=true)"];
  const expected = [];
  for (const query of queries) expected.push((await edge.search("logs", query, { snapshot })).rows);
  const unlessBusy = async (response) => (response.status === 429 ? void (await assertError(response, 429, "busy")) : okJson(response));
  const client = async (_, first) => {
    for (const at of [0, 3, 6].map((step) => (first + step) % queries.length)) {
      const answer = await unlessBusy(await edge.post("logs/search", { query: queries[at], snapshot }));
      if (answer) assert.deepEqual(answer.rows, expected[at], queries[at]);
    }
  };
  let [isSearching, accepted] = [true, 0];
  const sender = async (count) => {
    while (isSearching) {
      const report = await unlessBusy(await edge.post("logs/events", lines.slice(0, count).join("\n")));
      accepted += report?.accepted ?? 0;
    }
  };
  await Promise.all([Promise.all(Array.from({ length: 16 }, client)).finally(() => (isSearching = false)), sender(15_000), sender(100)]);
  assert.ok(accepted > 0);
  assert.equal(await edge.count("logs"), lines.length + accepted);
});
