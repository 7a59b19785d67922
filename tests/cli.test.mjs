// The CLI on an edge URL gives what it gives on a folder.

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { MIB, startEdge } from "./support/edge.mjs";
import { assertSameLines, generateLogs, kerf, kerfSearch, scratchFolder, tryKerf } from "./support/programs.mjs";

const edge = await startEdge();
const [folder, url] = [scratchFolder(), edge.url("logs")];
const files = {};
for (const kind of ["json", "access", "text"]) {
  const path = join(scratchFolder(), `${kind}.log`);
  await writeFile(path, (files[path] = await generateLogs(kind, 6 * MIB)));
  for (const repository of [folder, url]) await kerf(["ingest", repository, path, "--tag", `kind=${kind}`]);
}

test("export gives back every line, in one order, over several pages", async () => {
  const exported = await kerf(["export", url]);
  assertSameLines(exported, Buffer.concat(Object.values(files)));
  assert.ok(exported.equals(await kerf(["export", folder])));
});

test("searches print the same in every format", async () => {
  const searches = [
    ["level=ERROR", "--limit", "50"],
    ["#kind=access | select([@timestamp, status, url])"],
    ["groupBy([#kind, @source])"],
    ["#kind=access | groupBy(status, function=[count(), sum(bytes), max(bytes)])"],
    ["timeChart(level, span=1d)"],
    ["#kind=text | head(5)"],
  ];
  for (const search of searches) {
    for (const format of ["json", "csv", "table"]) {
      const [local, remote] = await Promise.all([folder, url].map((repository) => kerf(["search", repository, ...search, "-o", format])));
      assert.ok(local.length > 0);
      assert.ok(remote.equals(local), `${search} -o ${format}:\n${remote.subarray(0, 500)}\n${local.subarray(0, 500)}`);
    }
  }
});

test("--stats and --start reach the edge", async () => {
  const { rows: [middle] } = await kerfSearch(folder, "#kind=json | head(5000) | tail(1)");
  const [local, remote] = await Promise.all([folder, url].map((repository) => kerfSearch(repository, "count()", "--start", `${middle["@timestamp"]}`)));
  assert.deepEqual(remote.rows, local.rows);
  assert.ok(remote.rows[0]._count < (await edge.count("logs")));
  assert.ok(remote.stats.memory_bytes > 0);
});

test("check passes on a sound repository", () => kerf(["check", url]));

test("failures get their exit status and the edge's reason", async () => {
  const failures = [
    [["search", url, "count("], {}, 2, /\^/],
    [["search", url, "count()"], { token: "wrong" }, 1, /token/],
    [["ingest", url, Object.keys(files)[0]], { token: "wrong" }, 1, /token/],
    [["search", edge.url("absent"), "count()"], {}, 1, /repository/],
  ];
  for (const [args, options, status, reason] of failures) {
    const outcome = await tryKerf(args, options);
    assert.equal(outcome.status, status, outcome.stderr);
    assert.match(outcome.stderr, reason);
    assert.equal(outcome.stdout.length, 0);
  }
});
