// A producer Worker that names Kerf in its `tail_consumers`, both on one workerd.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startWrangler, until } from "../support/edge.mjs";
import { ROOT, TOKEN, scratchFolder } from "../support/programs.mjs";
import { eventsOf, untilEvents } from "../support/shipping.mjs";

const TAIL = 'tail_consumers = [{ service = "kerf" }]\n';

// Only the first Worker has an address, so it passes searches on. Bundling would add a handler that catches its exception.
const PRODUCER = `export default {
  fetch(request, env) {
    if (!request.url.endsWith("/pay")) return env.KERF.fetch(request);
    console.log(JSON.stringify({ level: "debug", user: "Zoë" }));
    console.warn("slow", { db: { ms: 950 } });
    throw new RangeError("card declined");
  },
};`;

function write(name, text) {
  const path = join(scratchFolder(), name);
  return writeFileSync(path, text), path;
}

/** Kerf's own configuration, after `lines` and with these variables. */
function kerfConfig(lines, variables = "") {
  const own = readFileSync(join(ROOT, "wrangler.toml"), "utf8").replace('"build/', `"${ROOT}/build/`).replace(/\[secrets\]\n.*/, "");
  return ["--config", write("wrangler.toml", `${lines}${own}[vars]\nKERF_ADMIN_TOKEN = "${TOKEN}"\n${variables}`)];
}

test("a Worker's logs and exceptions arrive with one line of configuration", async () => {
  const producer = `${TAIL}name = "shop"\nmain = "${write("shop.js", PRODUCER)}"\ncompatibility_date = "2026-12-01"\nno_bundle = true\nservices = [{ binding = "KERF", service = "kerf" }]`;
  const edge = await startWrangler("--config", write("wrangler.toml", producer), ...kerfConfig(""));
  const before = Date.now();
  await (await fetch(`${edge.origin}/pay`)).text();
  const events = await untilEvents(edge, "workers", [
    { "#kind": "invocation", "event.request.url": `${edge.origin}/pay` },
    { "#kind": "log", level: "debug", user: "Zoë" },
    { "#kind": "log", level: "WARN", "db.ms": "950", "@rawstring": 'slow {"db":{"ms":950}}' },
    { "#kind": "exception", level: "ERROR" },
  ], "#kind!=invocation or event.request.url=\"*/pay\"");
  assert.match(events[3]["@rawstring"], /^RangeError: card declined/);
  assert.equal(events[0]["@timestamp"], Number(events[0].eventTimestamp));
  assert.ok(events.every((event) => event["@timestamp"] >= before));
});

test("Kerf may tail itself, and stores nothing that its storing causes", async () => {
  const edge = await startWrangler(...kerfConfig(TAIL, 'KERF_TAIL_REPOSITORY = "own"'));
  await edge.configure("own", { batch_age: "1s" });
  await until("an alarm has flushed the queue", async () => (await edge.info("own")).segments > 0);
  for (const round of [1, 2, 3]) {
    await (await fetch(`${edge.origin}/health?round=${round}`)).text();
    await until("the request is stored", async () => (await eventsOf(edge, "own", `event.request.url="*round=${round}"`)).length === 1);
  }
  assert.deepEqual(await eventsOf(edge, "own", `event.request.url!="${edge.origin}/*"`), []);
});
