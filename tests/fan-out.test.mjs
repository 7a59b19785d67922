// Large searches, shared among Scanner objects.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertError, patiently } from "./support/edge.mjs";
import { kerf, linesOf, noise } from "./support/programs.mjs";
import { SLOW_FILTER, startRig } from "./support/rig.mjs";

const edge = await startRig("KERF_FAN_OUT_BYTES = 200_000\n");
const events = linesOf(edge.logs).map((line) => JSON.parse(line));
const GROUPS = `${SLOW_FILTER} | groupBy(service, function=[count(), sum(http.duration_ms)])`;
const ids = [0.22, 0.52].map((share) => events.slice(events.length * share).find(({ trace_id }) => trace_id).trace_id);
// No filter can look up an id with a wildcard for every second character.
const RARE = `/${ids.map((id) => id.replace(/(.)./g, "$1.")).join("|")}/`;

async function alone(repository, query, options) {
  await edge.order({ variables: { KERF_SCANNERS: "0" } });
  const answer = await edge.search(repository, query, options);
  assert.deepEqual((await edge.observed()).calls, []);
  return answer;
}

/** Asserts that a search has the answer that it has alone. Gives its stats, and what the rig saw. */
async function shared(query, orders, { repository = "logs", ...options } = {}) {
  const expected = await alone(repository, query, options);
  await edge.order(orders);
  const { rows, warnings, stats, cursor } = await edge.search(repository, query, options);
  assert.ok(rows.length > 0, query);
  assert.deepEqual([rows, warnings, cursor === null], [expected.rows, expected.warnings, expected.cursor === null], query);
  assert.equal(stats.events_matched, expected.stats.events_matched, query);
  return { rows, stats, ...(await edge.observed()) };
}

test("aggregates are split, at most six parts at a time, and merged", async () => {
  await edge.ingest("logs", '{"service":"queued","msg":"not 100 in the bucket"}');
  await edge.ingest("other", edge.logs.subarray(0, edge.logs.indexOf("\n", 3_000_000)));
  await fetch(`${edge.origin}/api/v1/repositories/logs/files/teams.csv`, { method: "PUT", headers: { authorization: `Bearer ${edge.token}` }, body: "level,team\nERROR,red\nINFO,blue\n" });
  const steps = ["top(user_id, limit=5)", "timeChart(level, span=1d)", "count(trace_id, distinct=true)", "sort(http.duration_ms, limit=3)", "match(teams.csv, field=level) | groupBy(team)"];
  for (const [query, repository] of [[GROUPS], [`${SLOW_FILTER} | groupBy(#repo)`, "logs,other"], ...steps.map((step) => [`${SLOW_FILTER} | ${step}`])]) {
    const { stats, calls, mostAtOnce } = await shared(query, {}, { repository });
    assert.ok(stats.shared_parts > 1, query);
    assert.equal(stats.shared_parts, calls.filter(({ status }) => status === 200).length);
    assert.ok(mostAtOnce > 1 && mostAtOnce <= 6, `${mostAtOnce} at once`);
  }
  assert.equal((await shared(GROUPS, { variables: { KERF_SCANNERS: 2 } })).mostAtOnce, 2);
});

test("a search for rare events is split too", async () => {
  for (const [query, options] of [[RARE], [RARE, { order: "oldest" }], [RARE, { limit: 1 }], [`${RARE} | tail(50)`]]) {
    assert.ok((await shared(query, {}, options)).stats.shared_parts > 0, query);
  }
  const exported = linesOf(await kerf(["export", edge.url("logs"), RARE]));
  assert.deepEqual(exported.sort(), linesOf(edge.logs).filter((line) => ids.some((id) => line.includes(id))).sort());
});

test("a small search calls no Scanner, nor does one that its first blocks or its summaries answer", async () => {
  await edge.order();
  for (const query of [ids[0], "", SLOW_FILTER, "count()", "groupBy(level)"]) assert.ok((await edge.search("logs", query)).rows.length > 0);
  assert.deepEqual((await edge.observed()).calls, []);
  assert.deepEqual((await shared(GROUPS, { variables: { KERF_FAN_OUT_BYTES: "64000000" } })).calls, []);
});

test("a part that fails is tried again on another Scanner, and counted once", async () => {
  for (const query of [GROUPS, RARE]) {
    for (const fault of ["throw", 503]) {
      // With one hand, nothing but the retry could keep the search shared.
      const { stats, calls: [failed, ...later] } = await shared(query, { faults: [fault], variables: { KERF_SCANNERS: 1 } });
      assert.ok(later.length > 0 && later.every(({ name }) => name !== failed.name));
      assert.equal(stats.shared_parts, later.length);
    }
  }
});

test("a part that is refused goes to another Scanner, and if they all fail the search does it all", async () => {
  const { stats, calls } = await shared(GROUPS, { faults: [429, "garble", 400] });
  assert.ok(stats.shared_parts > 6 && calls.length >= stats.shared_parts + 3);
  for (const query of [GROUPS, RARE]) {
    const broken = await shared(query, { faults: Array(99).fill("throw") });
    assert.deepEqual([broken.stats.shared_parts, broken.calls.length], [0, 12]);
  }
});

test("searches that hold all the memory of their Scanners' isolate still end", async () => {
  const { rows } = await alone("logs", GROUPS);
  await edge.order();
  const answers = await Promise.all(Array.from({ length: 4 }, () => patiently(() => edge.post("logs/search", { query: GROUPS }))));
  for (const answer of answers) assert.deepEqual(answer.rows, rows);
  assert.ok((await edge.observed()).calls.some(({ status }) => status === 429));
});

test("the cost guard refuses a shared search, and a state too large to send is made at home", async () => {
  await edge.ingest("noise", noise(24_000_000));
  await edge.order();
  await assertError(edge.post("noise/search", { query: "key := lower(@rawstring) | groupBy(key)" }), 422, "too_many_groups");
  const { calls } = await shared("groupBy(@rawstring, limit=max) | count()", {}, { repository: "noise" });
  assert.ok(calls.some(({ status }) => status !== 200));
});

test("a Scanner takes no part from another version of the Worker", async () => {
  const { calls } = await shared(GROUPS, { variables: { VERSION: { id: "another" } } });
  assert.deepEqual(calls.map(({ status }) => status), Array(6).fill(400));
});
