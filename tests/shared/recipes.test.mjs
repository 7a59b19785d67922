// The manual's recipes, on the real logs in ../shared/logs as they are compressed there.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { zstdDecompressSync } from "node:zlib";
import { ROOT, kerfSearch, scratchFolder, tryKerf } from "../support/programs.mjs";

const LOGS = process.env.KERF_SHARED_LOGS ?? join(ROOT, "../shared/logs");
const recipes = [...readFileSync(join(ROOT, "docs/recipes.md"), "utf8").matchAll(/```logscale\n(.*)\n```/g)].map(([, query]) => query);
const textOf = (name) => zstdDecompressSync(readFileSync(join(LOGS, `${name}.zst`))).toString().trimEnd();
const search = async (name, query, ...options) => (await kerfSearch(join(LOGS, `${name}.zst`), query, ...options)).rows;
const unused = new Set(recipes);

function recipe(name, words, ...options) {
  const query = recipes.find((text) => text.includes(words));
  unused.delete(query);
  return search(name, query, ...options);
}

/** Each key with the sum of its weights, largest first. */
function totals(pairs) {
  const sums = new Map();
  for (const [key, weight] of pairs) sums.set(key, (sums.get(key) ?? 0) + weight);
  return [...sums].sort((a, b) => b[1] - a[1]);
}

test("every file gets its own times and its fields with no options", async () => {
  const known = {
    "apache.log.zst": ["accesslog", "2015-05", "status"],
    "k8s.ndjson.zst": ["json", "2022-08", "pod"],
    "kafka.log.zst": ["text", "2016-12", "level"],
    "nginx-status.ndjson.zst": ["json", "2015-10", "connections.active"],
    "pgbouncer.log.zst": ["text", "2018-09", "level"],
    "postgres.log.zst": ["text", "2020-03", "level"],
  };
  assert.deepEqual(readdirSync(LOGS).filter((name) => name.endsWith(".zst")), Object.keys(known));
  for (const [name, [format, month, field]] of Object.entries(known)) {
    const folder = scratchFolder();
    const { stderr } = await tryKerf(["ingest", folder, join(LOGS, name)]);
    assert.match(stderr, new RegExp(`^Ingested .*\nFormat: ${format}\\. Time from: \\w+\\.`));
    const [{ _min, _count, having }] = (await kerfSearch(folder, `[min(@timestamp), count(), count(${field}, as=having)]`)).rows;
    assert.deepEqual([new Date(_min).toISOString().slice(0, 7), having > 0.99 * _count], [month, true], name);
  }
  assert.deepEqual((await search("apache.log", "top(client)"))[0], { client: "66.249.73.135", _count: 482 });
  assert.deepEqual(await search("kafka.log", "level=ERROR | count()"), [{ _count: 114 }]);
});

test("the slowest statements", async () => {
  const events = textOf("postgres.log").split(/\n(?=\d{4}-\d\d-\d\d )/);
  const statements = events.flatMap((event) => [...event.matchAll(/duration: ([\d.]+) ms {2}statement: (.*)/gs)].map(([, ms, sql]) => ({ ms, sql })));
  assert.deepEqual(await recipe("postgres.log", "sort(ms, type"), statements.toSorted((a, b) => b.ms - a.ms).slice(0, 5));
  const kinds = totals(statements.map(({ ms, sql }) => [sql.replaceAll(/-?\d+/g, "?"), Math.round(ms * 1000)])).slice(0, 3);
  assert.deepEqual(await recipe("postgres.log", "sum=ms"), kinds.map(([sql, micros]) => ({ sql, _sum: micros / 1000 })));
});

test("error rates", async () => {
  const requests = [...textOf("apache.log").matchAll(/\[(\d\d)\/May.*?\] "\S+ (\S+).*?" (\d+)/g)].map(([, day, url, status]) => ({ day, url, status }));
  const days = Object.values(Object.groupBy(requests, ({ day }) => day));
  const percents = days.map((day) => ((100 * day.filter(({ status }) => status >= 400).length) / day.length).toFixed(6));
  assert.deepEqual((await recipe("apache.log", "failed :=")).map(({ percent }) => percent.toFixed(6)), percents);
  const missing = totals(requests.filter(({ status }) => status === "404").map(({ url }) => [url, 1]));
  assert.deepEqual((await recipe("apache.log", "status=404")).map(({ _count }) => _count), missing.slice(0, 3).map(([, count]) => count));
  const exceptions = totals([...textOf("kafka.log").matchAll(/\] ERROR .*\n([\w.]+Exception)/g)].map(([, name]) => [name, 1]));
  assert.deepEqual(await recipe("kafka.log", "level=ERROR"), exceptions.map(([exception, _count]) => ({ exception, _count })));
});

test("following a trace", async () => {
  const events = textOf("k8s.ndjson").split("\n").map((line) => JSON.parse(line));
  const traces = Map.groupBy(events, ({ trace_id }) => trace_id);
  const length = (own) => own.map(({ timestamp }) => Date.parse(timestamp)).reduce(([low, high], time) => [Math.min(low, time), Math.max(high, time)], [Infinity, 0]).reduce((low, high) => high - low);
  const longest = await recipe("k8s.ndjson", "range(@timestamp");
  assert.deepEqual(longest.map(({ ms }) => ms), [...traces.values()].map(length).sort((a, b) => b - a).slice(0, 3));
  const id = events[0].trace_id;
  const rows = await recipe("k8s.ndjson", "?trace", "--param", `trace=${id}`);
  assert.deepEqual(rows.map(({ message }) => message), traces.get(id).toSorted((a, b) => a.timestamp.localeCompare(b.timestamp)).map(({ message }) => message));
});

test("who connects", async () => {
  const logins = totals([...textOf("pgbouncer.log").matchAll(/login attempt: db=(\S+) user=(\S+)/g)].map(([, db, user]) => [`${db} ${user}`, 1]));
  assert.deepEqual((await recipe("pgbouncer.log", "login attempt")).map(({ db, user, _count }) => [`${db} ${user}`, _count]), logins);
});

test("no recipe goes untested", () => assert.deepEqual([...unused], []));
