// The CLI on a real S3 server.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT, assertSameLines, generateLogs, kerf, kerfSearch, run, scratchFolder } from "../support/programs.mjs";
import { KERF, KEY_ID, SECRET, freeEndpoint, startProxy, startS3 } from "../support/s3.mjs";

const endpoint = await startS3("logs", "conformance");

const events = (writer, length) => Array.from({ length }, (_, n) => `writer=${writer} n=${n}\n`).join("");
const count = async (repository, filter = "") => (await kerfSearch(repository, `${filter} | count()`)).rows[0]._count;

test("the store conforms", async () => {
  const args = ["test", "--manifest-path", join(ROOT, "Cargo.toml"), "-p", "kerf", "--bin", "kerf", "--", "--ignored", "--exact", "s3::tests::conforms"];
  const { stdout, stderr } = await run("cargo", args, { env: { KERF_TEST_ENDPOINT: endpoint, KERF_TEST_KEY_ID: KEY_ID, KERF_TEST_SECRET: SECRET } });
  assert.match(`${stdout}${stderr}`, /ok\. 1 passed/);
});

test("every command gives what it gives on a folder", async () => {
  const repositories = [scratchFolder(), "s3://logs/team a/web/"];
  const bodies = [];
  for (const kind of ["json", "access", "text"]) {
    const path = join(scratchFolder(), `${kind}.log`);
    bodies.push(await generateLogs(kind, 6 << 20));
    await writeFile(path, bodies.at(-1));
    for (const repository of repositories) await kerf(["ingest", repository, path, "--tag", `kind=${kind}`]);
  }
  assertSameLines(await kerf(["export", repositories[1]]), Buffer.concat(bodies));
  for (const [command, ...rest] of [
    ["export"],
    ["check"],
    ["search", "level=ERROR", "--limit", "50", "-o", "json"],
    ["search", "timeout | count()"],
    ["search", "#kind=access | groupBy(status, function=[count(), sum(bytes)])", "-o", "csv"],
  ]) {
    const [local, remote] = await Promise.all(repositories.map((repository) => kerf([command, repository, ...rest])));
    assert.ok(local.length > 0 && remote.equals(local), `${command} ${rest}:\n${remote.subarray(0, 500)}\n${local.subarray(0, 500)}`);
  }
});

test("a search spans the repositories under a prefix", async () => {
  for (const name of ["web-1", "web-2", "db"]) await kerf(["ingest", `s3://logs/fleet/${name}`], events(name, 3));
  for (const pattern of ["web-*", "web-2,web-1"]) {
    assert.equal(`${await kerf(["search", `s3://logs/fleet/${pattern}`, "groupBy(#repo)", "-o", "csv"])}`, "#repo,_count\nweb-1,3\nweb-2,3\n");
  }
});

test("writers that race lose nothing and repeat nothing", async () => {
  let lostRaces = 0;
  const proxy = await startProxy(endpoint, ({ url, status }) => void (lostRaces += url.endsWith("/head") && status === 412));
  const inputs = Array.from({ length: 12 }, (_, writer) => [0, 1, 2, 3].map((round) => events(`${writer}.${round}`, 100)));
  const write = async (rounds) => {
    for (const input of rounds) {
      const { status, stderr } = await run(KERF, ["ingest", "s3://logs/race"], { input, env: { AWS_ENDPOINT_URL: proxy } });
      assert.equal(status, 0, stderr);
    }
  };
  await Promise.all(inputs.map(write));
  assert.ok(lostRaces > 0);
  assertSameLines(await kerf(["export", "s3://logs/race"]), Buffer.from(inputs.flat().join("")));
  assert.match(`${await kerf(["check", "s3://logs/race"])}`, /48 segments, 4,800 events/);

  await Promise.all([kerf(["compact", "s3://logs/race"]), write([events("late", 100)]), kerf(["compact", "s3://logs/race"])]);
  await kerf(["compact", "s3://logs/race"]);
  assertSameLines(await kerf(["export", "s3://logs/race"]), Buffer.from(inputs.flat().join("") + events("late", 100)));
  assert.match(`${await kerf(["check", "s3://logs/race"])}`, /1 segment, 4,900 events/);
});

test("a write whose reply is lost is stored once", async () => {
  await kerf(["ingest", "s3://logs/lost"]);
  const cut = new Set();
  const proxy = await startProxy(endpoint, ({ method, url }) => method !== "PUT" || cut.has(url) || !cut.add(url));
  const { status, stderr } = await run(KERF, ["ingest", "s3://logs/lost"], { input: events(0, 100), env: { AWS_ENDPOINT_URL: proxy } });
  assert.equal(status, 0, stderr);
  assert.ok(cut.has("/logs/lost/head"));
  assert.equal(await count("s3://logs/lost"), 100);
});

test("a writer killed after any of its requests stores all of its events or none", async () => {
  const repository = "s3://logs/killed";
  await kerf(["ingest", repository], events("first", 100));
  let writer, requestsLeft, hasCommitted;
  const proxy = await startProxy(endpoint, ({ method, url, status }) => {
    hasCommitted ||= method === "PUT" && url.endsWith("/head") && status === 200;
    return --requestsLeft > 0 || !writer.kill("SIGKILL");
  });
  const killedWith = new Set();
  for (let round = 1; ; round++) {
    [requestsLeft, hasCommitted] = [round, false];
    writer = spawn(KERF, ["ingest", repository], { env: { ...process.env, AWS_ENDPOINT_URL: proxy }, stdio: ["pipe", "ignore", "ignore"] });
    writer.stdin.on("error", () => {}).end(events(round, 100));
    const [status, signal] = await once(writer, "close");
    const stored = await count(repository, `writer=${round}`);
    assert.equal(stored, hasCommitted ? 100 : 0);
    await kerf(["check", repository]);
    if (signal !== "SIGKILL") {
      assert.deepEqual([status, stored], [0, 100]);
      break;
    }
    killedWith.add(stored);
  }
  assert.deepEqual([...killedWith], [0, 100]);
  assert.equal(await count(repository, "writer=first"), 100);
});

test("a failure soon names its cause and the next step, and no secret", async () => {
  const failures = [
    ["s3://absent/web", {}, /bucket does not exist.*Create it/],
    ["s3://logs/web", { AWS_SECRET_ACCESS_KEY: `${SECRET}-wrong` }, /credentials were refused.*AWS_SECRET_ACCESS_KEY/],
    ["s3://logs/web", { AWS_ACCESS_KEY_ID: `${KEY_ID}-wrong` }, /credentials were refused.*AWS_ACCESS_KEY_ID/],
    ["s3://logs/web", { AWS_SESSION_TOKEN: SECRET }, /credentials were refused.*AWS_SESSION_TOKEN/],
    ["s3://logs/web", { AWS_ENDPOINT_URL: await freeEndpoint() }, /no answer from 127\.0\.0\.1.*refused.*AWS_ENDPOINT_URL/],
  ];
  for (const [repository, env, reason] of failures) {
    for (const args of [["ingest", repository], ["search", repository, "count()"]]) {
      const started = Date.now();
      const { status, stdout, stderr } = await run(KERF, args, { input: "a=1", env });
      assert.deepEqual([status, stdout.length], [1, 0], stderr);
      assert.match(stderr, reason);
      assert.ok(!stderr.includes(SECRET) && !stderr.includes(KEY_ID), stderr);
      assert.ok(Date.now() - started < 6_000);
    }
  }
  const { status, stderr } = await run(KERF, ["search", "s3://logs/absent", "count()"]);
  assert.equal(status, 1);
  assert.match(stderr, /s3:\/\/logs\/absent: .*repository/);
});
