// Real logs from ../shared/logs, which is not part of this repository. Without it this fails.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { zstdCompressSync, zstdDecompressSync } from "node:zlib";
import { startEdge } from "../support/edge.mjs";
import { ROOT, kerf, kerfSearch, linesOf, scratchFolder } from "../support/programs.mjs";

const LOGS = process.env.KERF_SHARED_LOGS ?? join(ROOT, "../shared/logs");
const names = readdirSync(LOGS).filter((name) => name.endsWith(".zst"));
assert.ok(names.length > 0, `no .zst files in ${LOGS}`);
const edge = await startEdge();

/** In a log whose lines start with a time, a line without one continues the event before it. */
function eventsOf(bytes) {
  const startsWithTime = (line) => /^\[?\d{4}-\d\d-\d\d[ T]\d\d:\d\d/.test(line);
  const lines = linesOf(bytes);
  if (!startsWithTime(lines[0])) return lines;
  const events = [];
  for (const line of lines) events.push(startsWithTime(line) ? line : `${events.pop()}\n${line}`);
  return events;
}

/** Common words, an absent id, and pieces cut from the events with no regard for tokens. */
function needlesOf(events) {
  const pieces = Array.from({ length: 24 }, (_, n) => {
    const event = events[Math.floor(((n + 0.5) * events.length) / 24)];
    const start = (n * 7919) % event.length;
    return event.slice(start, start + [3, 9, 16, 40][n % 4]);
  });
  // Free text also sees decoded values, where a piece of an escape could match more than it does in the raw bytes.
  const plain = pieces.map((piece) => piece.split(/[^ -~]|["\\*]/).sort((a, b) => b.length - a.length)[0]);
  return ["ERROR", "error", "GET /", "200", "0123456789abcdef0123", ...plain.filter(Boolean)];
}

/** For each host, the size of each file under zstd's default level, 3, over its compacted size. */
const leads = { "in a folder": [], "at the edge": [] };

for (const name of names) {
  test(name, async (context) => {
    const bytes = zstdDecompressSync(readFileSync(join(LOGS, name)));
    const events = eventsOf(bytes).sort();
    const counts = needlesOf(events).map((needle) => [needle, events.filter((event) => event.includes(needle)).length]);

    for (const [host, repository] of [["in a folder", scratchFolder()], ["at the edge", edge.url(name)]]) {
      await kerf(["ingest", repository, "-"], bytes);
      const fresh = await kerf(["export", repository]);
      await kerf(["compact", repository]);
      const info = JSON.parse(await kerf(["info", repository, "-o", "json"]));
      const stored = info.stored_bytes + info.catalog_bytes;
      leads[host].push(zstdCompressSync(bytes).length / stored);
      context.diagnostic(`${host}: ${(bytes.length / stored).toFixed(1)}:1, ${leads[host].at(-1).toFixed(2)} times zstd's`);

      await context.test(`comes back byte for byte ${host}`, async () => {
        await kerf(["check", repository]);
        const exported = await kerf(["export", repository]);
        assert.ok(exported.equals(fresh));
        eventsOf(exported).sort().forEach((event, index) => assert.equal(event, events[index]));
        assert.equal(exported.length, events.reduce((sum, event) => sum + event.length + 1, 0));
        assert.deepEqual((await kerfSearch(repository, "count()")).rows, [{ _count: events.length }]);
      });

      await context.test(`counts as a plain scan does ${host}`, async () => {
        for (const [needle, _count] of counts) {
          assert.deepEqual((await kerfSearch(repository, `"${needle}" | count()`)).rows, [{ _count }], needle);
        }
      });
    }
  });
}

test("compacted, the logs take much less than under zstd, and none much more", (context) => {
  for (const [host, all] of Object.entries(leads)) {
    const mean = all.reduce((product, lead) => product * lead) ** (1 / all.length);
    context.diagnostic(`${host}: a geometric mean of ${mean.toFixed(2)}`);
    assert.ok(all.length === names.length && mean >= 1.4 && Math.min(...all) >= 0.85, `${host}: ${all}`);
  }
});
