// The cron handler, settings and retention on workerd.

import assert from "node:assert/strict";
import { test } from "node:test";
import { openBucket } from "./support/bucket.mjs";
import { assertError, startEdge, until } from "./support/edge.mjs";
import { kerf, tryKerf } from "./support/programs.mjs";

const edge = await startEdge();
const bucket = await openBucket(edge);

test("the cron handler compacts every repository, and a broken one stops no other", async () => {
  const names = ["a-headless", "b-broken", "c-sound"];
  await Promise.all(names.map(async (name) => {
    for (let request = 0; request < 9; request++) {
      await edge.ingest(name, `request=${request}\n`);
      await edge.flush(name);
      if (request === 0 && name === "b-broken") await bucket.put(name, (await bucket.objects(name))[0], Buffer.from("broken"));
    }
  }));
  const [head, [key]] = [await bucket.get("a-headless", "head"), await bucket.objects("b-broken")];
  await bucket.put("a-headless", "head", Buffer.from("broken"));
  await Promise.all([edge.tick(), edge.tick()]);

  const [broken, sound] = [await edge.info("b-broken"), await edge.info("c-sound")];
  assert.deepEqual([sound.events, sound.last_maintenance.error, await edge.count("c-sound")], [9, null, 9]);
  assert.deepEqual([sound.segments, broken.segments], [1, 2]);
  assert.ok(broken.last_maintenance.error.includes(key), broken.last_maintenance.error);
  await until("both failures are logged", () => [`b-broken: maintenance failed: object \`${key}`, "a-headless: maintenance failed: object `head`"]
    .every((line) => edge.server.output.includes(line)));
  const { status, stderr } = await tryKerf(["compact", edge.url("b-broken")]);
  assert.ok(status === 1 && stderr.includes(key), stderr);

  await bucket.put("a-headless", "head", head);
  await edge.tick();
  assert.equal((await edge.info("a-headless")).last_maintenance.error, null);
});

test("scripts/dev fires the cron trigger by itself", async () => {
  const scheduled = await startEdge({ options: ["--empty"] });
  await scheduled.ingest("ticking", "line\n");
  await until("maintenance has run", async () => (await scheduled.info("ticking")).last_maintenance);
});

test("retention spares a backfill as it lands, and the cron handler removes it in time", async () => {
  await edge.configure("expiring", { retention: "1h" });
  await edge.ingest("expiring", '{"ts":"2020-01-01T00:00:00Z"}\n');
  await edge.compact("expiring");
  await edge.tick();
  assert.equal(await edge.count("expiring"), 1);

  await edge.ingest("expiring", '{"ts":"2200-01-01T00:00:00Z"}\n');
  await edge.flush("expiring");
  await edge.configure("expiring", { retention: "1s" });
  await until("the old event is gone", () => edge.tick().then(async () => (await edge.count("expiring")) === 1));
  assert.equal((await edge.info("expiring")).first_time, Date.parse("2200-01-01T00:00:00Z"));
});

test("PUT creates a repository, and changes only the settings that it names", async () => {
  await assertError(edge.request("GET", "set"), 404, "no_repository");
  for (const action of ["flush", "compact"]) await assertError(edge.post(`set/${action}`), 404, "no_repository");
  const settings = ({ retention, retention_size, compression, batch_age }) => [retention, retention_size, compression, batch_age];
  assert.deepEqual(settings(await edge.configure("set", {})), [null, null, "high", "30s"]);
  assert.equal(await edge.count("set"), 0);

  await edge.configure("set", { retention: "4 weeks", retention_size: "1.5GB" });
  assert.deepEqual(settings(await edge.configure("set", { compression: "fast", retention_size: null })), ["28d", null, "fast", "30s"]);
  for (const wrong of [{ retention: 30 }, { retention: "1d", retension: "2d" }, { compression: "zip" }, []]) {
    await assertError(edge.request("PUT", "set", wrong), 400, "bad_request");
  }
  assert.equal((await edge.info("set")).retention, "28d");
  await assertError(edge.request("POST", "set"), 405, "method_not_allowed");
  assert.equal((await fetch(`${edge.origin}/api/v1/repositories/set`)).status, 401);
});

test("kerf config, info and compact work at the edge", async () => {
  assert.match(`${await kerf(["config", edge.url("cli"), "batch_age=10m"])}`, /batch_age +10m/);
  await kerf(["ingest", edge.url("cli")], '{"ts":"2026-03-04T05:06:07Z"}\n{"ts":"2026-03-05T00:00:00Z"}\n');
  const text = `${await kerf(["info", edge.url("cli")])}`;
  assert.match(text, /Events +2\n[^]*Time range +2026-03-04T05:06:07Z to 2026-03-05T00:00:00Z\nQueue +2 events, for/);
  await kerf(["compact", edge.url("cli")]);
  const info = JSON.parse(await kerf(["info", edge.url("cli"), "-o", "json"]));
  assert.deepEqual([info.events, info.raw_bytes, info.segments, info.queue.events, info.last_maintenance.error], [2, 58, 1, 0, null]);
});
