// scripts/dev and scripts/deploy, as a newcomer runs them.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { freePort, startEdge } from "./support/edge.mjs";
import { ROOT, run, scratchFolder } from "./support/programs.mjs";

const dev = (...args) => run(join(ROOT, "scripts/dev"), args);

test("dev loads samples once, prints lines that work, and stops cleanly", async () => {
  const settings = { data: join(scratchFolder(), "with space"), token: "", options: [] };
  const first = await startEdge(settings);
  assert.equal((await first.search("demo", "groupBy(#sample)")).rows.length, 3);

  const pasted = first.server.output.split("In another terminal:")[1];
  const { status, stdout, stderr } = await run("bash", ["-euc", `cd "$0"${pasted}`, ROOT]);
  assert.equal(status, 0, stderr);
  assert.match(stdout.toString(), /"rows":\[\n.*hello, Kerf/);
  const count = await first.count("demo");

  assert.match((await dev("--port", new URL(first.origin).port)).stderr, /in use/);
  assert.match((await dev("--port", `${await freePort()}`, "--data", settings.data)).stderr, /another scripts\/dev/);

  assert.deepEqual(await first.server.stop(), [0, null]);
  await assert.rejects(fetch(`${first.origin}/health`));

  const second = await startEdge(settings);
  assert.equal(second.token, first.token);
  assert.equal(await second.count("demo"), count);
});

test("dev passes on a token as it is", async () => {
  const edge = await startEdge({ token: `a$HOME\${PATH}#b"c'=\\$d+/` });
  assert.equal((await edge.ingest("logs", "line\n")).accepted, 1);
});

test("dev refuses a bad command line", async () => {
  for (const args of [["--port"], ["--port", "http"], ["--port=70000"], ["--unknown"]]) {
    const { status, stderr } = await dev(...args);
    assert.equal(status, 2);
    assert.match(stderr, /Usage: scripts\/dev/);
  }
});

test("deploy --dry-run checks the upload", { skip: Boolean(process.env.KERF_QUICK) && "it always makes the optimised build" }, async () => {
  const { status, stdout, stderr } = await run(join(ROOT, "scripts/deploy"), ["--dry-run"]);
  assert.equal(status, 0, stderr);
  assert.match(stdout.toString(), /index_bg\.wasm[^]*kerf-logs/);
});
