// The Digest on workerd: what is acknowledged is searchable, stored once, and outlives kill -9.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { openBucket } from "./support/bucket.mjs";
import { MIB, assertError, okJson, patiently, startEdge, until } from "./support/edge.mjs";
import { assertSameLines, generateLogs, kerf, linesOf, tryKerf } from "./support/programs.mjs";

const edge = await startEdge();
const bucket = await openBucket(edge);
const key = (value) => ({ "idempotency-key": value });

/** Calls `work` with 0 to `count` - 1, from this many senders. */
async function inParallel(senders, count, work) {
  let next = 0;
  await Promise.all(Array.from({ length: senders }, async () => {
    while (next < count) await work(next++);
  }));
}

test("an event is seen once, with one id, from queue to segment to merged segment", async () => {
  const ids = async () => (await edge.search("moving", "")).rows.map((row) => row["@id"]);
  await edge.ingest("moving", "same\nsame\n");
  await edge.flush("moving");
  await edge.ingest("moving", "same\n");
  const [queued, page] = [await ids(), await edge.search("moving", "", { limit: 1 })];
  assert.equal(new Set(queued).size, 3);
  const { events, segments, queue } = await edge.info("moving");
  assert.deepEqual([events, segments, queue.events], [3, 1, 1]);

  assert.equal((await edge.flush("moving")).segments, 2);
  assert.deepEqual(await ids(), queued);
  await edge.compact("moving");
  assert.deepEqual([await ids(), (await edge.info("moving")).segments], [queued, 1]);
  await edge.ingest("moving", "later\n");
  assert.deepEqual((await edge.search("moving", "", { cursor: page.cursor })).rows.map((row) => row["@id"]), queued.slice(1));
});

test("the queue is flushed by age with nobody asking", async () => {
  await edge.configure("aging", { batch_age: "1s" });
  await edge.ingest("aging", "line\n");
  await until("a segment is in the bucket", async () => (await bucket.objects("aging")).length === 1);
  await until("the queue is trimmed", async () => (await edge.info("aging")).queue.events === 0);
  assert.equal(await edge.count("aging"), 1);
});

test("a retry adds nothing, whether the request was small or staged", async () => {
  for (const [name, body] of [["small", "one\ntwo\n"], ["staged", await generateLogs("json", 8 * MIB)]]) {
    const send = () => patiently(() => edge.post(`${name}/events`, body, key("k")));
    const replies = await Promise.all([send(), send(), send()]);
    await edge.flush(name);
    replies.push(await send());
    assert.deepEqual(replies.map(({ accepted }) => accepted), Array(4).fill(linesOf(body).length));
    assert.equal(replies.filter(({ replayed }) => !replayed).length, 1);
    assert.deepEqual([await edge.count(name), (await bucket.objects(name)).length], [linesOf(body).length, 1]);
  }
});

test("a key is for one request in one repository", async () => {
  await edge.ingest("keys", "first\n", key("k"));
  await assertError(edge.post("keys/events", "second\n", key("k")), 422, "key_reused");
  await assertError(edge.post("keys/events?tag=a%3Db", "first\n", key("k")), 422, "key_reused");
  await assertError(edge.post("keys/events", "first\n", key("k".repeat(256))), 400, "bad_request");
  await edge.ingest("keys", "first\n", key("other"));
  await edge.ingest("other-keys", "second\n", key("k"));
  assert.deepEqual([await edge.count("keys"), await edge.count("other-keys")], [2, 1]);
});

test("a body that is cut off does not use up its key", async () => {
  for (const [repository, headers] of [["cut-sized", { "content-length": 8 }], ["cut-chunked", {}]]) {
    const upload = edge.startUpload(repository, { ...headers, ...key("k") });
    await upload.send("one\n");
    await edge.ingest(repository, "other\n");
    upload.destroy();
    assert.equal((await edge.ingest(repository, "one\ntwo\n", key("k"))).replayed, false);
    assert.equal(await edge.count(repository), 3);
  }
});

test("a queue that cannot be flushed fills, says why, and drains", async () => {
  await edge.ingest("full", "first\n");
  const head = await bucket.get("full", "head");
  await bucket.put("full", "head", Buffer.from("broken"));
  let [accepted, refused] = [1, null];
  while (!refused) {
    const response = await edge.post("full/events", randomBytes(45_000).toString("base64"));
    if (response.ok) accepted += (await response.json()).accepted;
    else refused = response;
    assert.ok(accepted < 200);
  }
  assert.match(refused.headers.get("retry-after"), /^\d+$/);
  assert.match((await assertError(refused, 429, "busy")).message, /queue is full.*`head`/);

  await bucket.put("full", "head", head);
  assert.equal(await edge.count("full"), accepted);
  await edge.flush("full");
  await edge.ingest("full", "next\n");
  assert.equal(await edge.count("full"), accepted + 1);
});

test("10,000 small requests make few writes, and end no larger than one", async (t) => {
  const lines = linesOf(await generateLogs("json", 40 * MIB)).slice(0, 100_000);
  const body = (start, end) => Buffer.from(lines.slice(start, end).join("\n"), "latin1");
  await inParallel(8, 10_000, (n) => patiently(() => edge.post("trickle/events", body(n * 10, n * 10 + 10))));
  await edge.flush("trickle");
  // Nothing is deleted within the grace period, so every object that was written is still there.
  const writes = (await bucket.objects("trickle")).length + (await bucket.commits("trickle"));

  await edge.ingest("at-once", body());
  const [trickle, atOnce] = await Promise.all(["trickle", "at-once"].map((name) => edge.compact(name).then(() => edge.info(name))));
  t.diagnostic(`${writes} writes; ${trickle.stored_bytes} bytes against ${atOnce.stored_bytes}`);
  assert.ok(writes <= 100 && trickle.stored_bytes <= atOnce.stored_bytes * 1.2);
  assertSameLines(await kerf(["export", edge.url("trickle")]), body());
});

test("after kill -9 under load, resending what was not acknowledged gives each event once", async () => {
  let server = await startEdge();
  await server.configure("crashed", { batch_age: "1s" });
  // Every 40th request is large enough to be staged in the bucket.
  const lines = (request) => Array.from({ length: request % 40 === 0 ? 5000 : 5 }, (_, line) => `r=${request} l=${line} ${"x".repeat(500)}`);
  const send = (request) => server.post("crashed/events", lines(request).join("\n"), key(`r${request}`));
  const [acknowledged, unanswered] = [new Set(), []];
  let sent = 0;

  for (const requestsBeforeCrash of [150, 420, 275]) {
    const goal = acknowledged.size + requestsBeforeCrash;
    let crash;
    const compacting = (async () => {
      while (!crash) await server.post("crashed/compact").then((response) => response.text(), () => {});
    })();
    await Promise.all(Array.from({ length: 8 }, async () => {
      while (!crash) {
        const request = unanswered.pop() ?? sent++;
        const isStored = await send(request).then(okJson).then(() => true, () => false);
        if (isStored) acknowledged.add(request);
        else unanswered.push(request);
        if (acknowledged.size >= goal) crash ??= server.server.crash();
      }
    }));
    await Promise.all([crash, compacting]);
    assert.ok(unanswered.length > 0);

    server = await startEdge({ data: server.data });
    const counts = new Map((await server.search("crashed", "groupBy(r, limit=max)")).rows.map((row) => [Number(row.r), row._count]));
    for (const request of acknowledged) assert.ok(counts.has(request), `request ${request} is lost`);
    for (const [request, count] of counts) assert.equal(count, lines(request).length, `request ${request}`);
  }

  // A reply may be lost on its way, so some that were acknowledged are sent again too.
  for (const request of [...unanswered, ...[...acknowledged].slice(-50)]) await patiently(() => send(request));
  const all = Array.from({ length: sent }, (_, request) => lines(request)).flat();
  assert.equal(await server.count("crashed"), all.length);
  await server.compact("crashed");
  assertSameLines(await kerf(["export", server.url("crashed")]), Buffer.from(all.join("\n")));
  await kerf(["check", server.url("crashed")]);
});

test("kerf ingest outlasts a crash of the Worker", async () => {
  const [server, logs] = [await startEdge(), await generateLogs("access", 90 * MIB)];
  const ingest = tryKerf(["ingest", server.url("resent")], { input: logs });
  await until("its first request is stored", async () => (await (await server.request("GET", "resent")).json()).events > 0);
  await server.server.crash();
  const restarted = await startEdge({ data: server.data, port: server.port });
  const { status, stderr } = await ingest;
  assert.equal(status, 0, stderr);
  assert.match(stderr, /retrying/);
  assert.equal(await restarted.count("resent"), linesOf(logs).length);
});
