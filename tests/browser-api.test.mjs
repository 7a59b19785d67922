// `open()` in Chromium: its sources against the CLI, and what goes wrong with each.

import assert from "node:assert/strict";
import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { DIST, startBrowser, startHost } from "./support/browser.mjs";
import { startEdge, until } from "./support/edge.mjs";
import { generateLogs, kerf, kerfSearch, noise, scratchFolder } from "./support/programs.mjs";

const [files, site] = [scratchFolder(), scratchFolder()];
const write = (name, bytes) => (writeFileSync(join(files, name), bytes), join(files, name));
// Large enough for two workers to share, with a seam inside the stack traces of the text.
const [json, text] = await Promise.all([generateLogs("json", 12_000_000), generateLogs("text", 24_000_000)]);
const paths = [write("a.ndjson", json), write("b.log", text), write("c.log.gz", gzipSync(await generateLogs("access", 1_000_000)))];
const folder = join(site, "logs");
await kerf(["ingest", folder, ...paths]);
await kerf(["compact", folder]);
const edge = await startEdge();
await kerf(["ingest", edge.url("logs"), ...paths]);

const PAGE = `<input type="file" multiple><script type="module">window.kerf = await import("/kerf/kerf.js")</script>`;
const host = await startHost({ "/kerf/": DIST, "/": site }, { "/": PAGE });
const newPage = await startBrowser();

async function blankPage(...chosen) {
  const page = await newPage(`${host.origin}/`);
  await page.waitForFunction(() => window.kerf);
  if (chosen.length) await page.locator("input").setInputFiles(chosen);
  return page;
}

/** `source.files` stands for the chosen ones. Gives the code and the message if it fails. */
const openIn = (page, source) =>
  page.evaluate(async (own) => {
    try {
      window.logs = await window.kerf.open(own.files ? { ...own, files: document.querySelector("input").files } : own);
    } catch ({ code, message }) {
      return { code, message };
    }
  }, source);
const search = (page, query, options) => page.evaluate((args) => window.logs.search(...args).catch((error) => ({ ...error, message: error.message })), [query, options]);
const count = async (page) => (await search(page, "count()")).rows[0]._count;
const EVENTS = (await kerfSearch(folder, "count()")).rows[0]._count;
const ID = JSON.parse(json.subarray(0, json.indexOf("\n"))).trace_id;

const QUERIES = [
  "groupBy(#type, function=[count(), min(@timestamp), max(@timestamp)])",
  "n := length(@rawstring) | sum(n)",
  ID,
  "level=ERROR | groupBy(service, function=[count(), percentile(duration_ms), count(user_id, distinct=true, as=users)])",
  "/timed? ?out/i | timeChart(level, span=1d)",
  "status>=500 | top(url)",
  "level=WARN | tail(300)",
  "sort(duration_ms, limit=20)",
];
// The CLI knows a file by its path, and a page by its name.
const comparable = (rows) => rows.map((row) => ({ ...row, "@source": row["@source"]?.split("/").at(-1) }));

test("every source gives the CLI's rows, ids included", async () => {
  const expected = await Promise.all(QUERIES.map(async (query) => comparable((await kerfSearch(folder, query)).rows)));
  assert.ok(expected.every((rows) => rows.length > 0));
  const page = await blankPage(...paths);
  for (const source of [{ files: true, keep: "mine" }, { kept: "mine" }, { url: "/logs" }, { endpoint: edge.url("logs"), token: edge.token }]) {
    host.requests.length = 0;
    assert.equal(await openIn(page, source), undefined);
    for (const [at, query] of QUERIES.entries()) assert.deepEqual(comparable((await search(page, query)).rows), expected[at], `${Object.keys(source)}: ${query}`);
    const { events, fields } = await page.evaluate(() => window.logs.fields());
    assert.ok(fields.some(({ name }) => name === "service"));
    assert.deepEqual([events, (await page.evaluate(() => window.logs.info())).events], [EVENTS, EVENTS]);
    const { code, line, column, length } = await search(page, "a\n| gruopBy(x)");
    assert.deepEqual({ code, line, column, length }, { code: "bad_query", line: 2, column: 3, length: 7 });
    const unknown = await search(page, "", { strat: "1h" });
    assert.match(`${unknown.code} ${unknown.message}`, /^bad_request .*`strat`.*`$/);
    assert.deepEqual(host.requests.filter(({ method, range = "bytes=0-0" }) => method !== "GET" || !/^bytes=\d+-\d+$/.test(range)), []);
  }
});

test("pages follow each other by cursor, however large, and large sums stay exact", async () => {
  const page = await blankPage();
  await openIn(page, { url: "/logs/" });
  const ids = await page.evaluate(async () => {
    const all = [];
    for (let cursor; cursor !== null; ) {
      const answer = await window.logs.search("level=WARN", { cursor, limit: 3000, start: new Date(0) });
      all.push(...answer.rows.map((row) => row["@id"]));
      cursor = answer.cursor;
    }
    return all;
  });
  assert.ok(ids.length > 3000);
  assert.deepEqual(ids, (await kerfSearch(folder, "level=WARN | select(@id)")).rows.map((row) => row["@id"]));
  assert.equal((await search(page, "n := 9007199254740993 | sum(n)")).rows[0]._sum, 9007199254740993n * BigInt(EVENTS));
});

test("an id search fetches little, and a host that ignores Range still works", async (t) => {
  const page = await blankPage();
  await openIn(page, { url: "/logs/" });
  const { stats } = await search(page, "00112233445566778899aabbccddeeff");
  assert.ok(stats.bytes_read < stats.stored_bytes / 20, JSON.stringify(stats));
  assert.ok(stats.blocks_pruned_by_bloom === stats.blocks && stats.blocks > 0);

  [host.ignoresRange, host.requests.length] = [true, 0];
  t.after(() => (host.ignoresRange = false));
  await openIn(page, { url: "/logs/" });
  for (const query of QUERIES.slice(1, 4)) assert.deepEqual((await search(page, query)).rows, (await kerfSearch(folder, query)).rows);
  host.requests.length = 0;
  await search(page, QUERIES[1]);
  assert.deepEqual(host.requests.map(({ url }) => url), ["/logs/head"]);
});

test("a host that blocks CORS, is not there, or has no repository is told from the others", async () => {
  const [other, page] = [await startHost({ "/": site }, { "/app/head": "<p>A page" }), await blankPage()];
  const blocked = await openIn(page, { url: `${other.origin}/logs/` });
  assert.equal(blocked.code, "cors");
  assert.ok(blocked.message.includes(`Access-Control-Allow-Origin: ${host.origin}`));
  other.allowsOrigins = true;
  for (const path of ["none", "app"]) assert.equal((await openIn(page, { url: `${other.origin}/${path}/` })).code, "no_repository");
  await openIn(page, { url: `${other.origin}/logs/` });
  assert.equal(await count(page), EVENTS);
  await page.context().setOffline(true);
  assert.equal((await search(page, "count()")).code, "unreachable");
});

test("open() says what is wrong with its argument, and takes a single file", async () => {
  const page = await blankPage();
  const outcomes = await page.evaluate(() => {
    const files = new File(["one\ntwo\n"], "a.log");
    const sources = ["/logs/", undefined, { url: undefined }, { url: "/logs/", timezone: "UTC" }, { files, timeZone: "UTC" }, { files, timezone: "Mars" }, { files: "a.log" }, { files: [] }, { files, url: undefined }];
    return Promise.all(sources.map((source) => window.kerf.open(source).then(({ report }) => `${report.accepted} events`, ({ code, message }) => `${code}: ${message}`)));
  });
  const usage = /^bad_request: open\(\) takes an object/;
  const expected = [usage, usage, usage, /has no option `timezone`/, /has no option `timeZone`\. It takes `timezone`/, /`Mars` is no time zone/, /takes a `File`/, /No file was chosen/, /^2 events/];
  expected.forEach((pattern, at) => assert.match(outcomes[at], pattern));
});

test("a slow scan is shared among workers, reports progress, and stops when cancelled", async (t) => {
  const slow = join(site, "slow");
  for (let part = 0; part < 8; part++) await kerf(["ingest", slow, "-", "--tag", `part=${part}`], noise(3_000_000));
  const query = "/[a-f]{6}/ | groupBy(#part)";
  const page = await blankPage();
  await page.evaluate(() => Object.defineProperty(navigator, "hardwareConcurrency", { value: 2 }));
  host.delayMillis = 200;
  t.after(() => (host.delayMillis = 0));
  await openIn(page, { url: "/slow/" });
  const { rows, stats, steps } = await page.evaluate(async (own) => {
    const steps = [];
    return { ...(await window.logs.search(own, { onProgress: ({ done, total }) => steps.push(done / total) })), steps };
  }, query);
  assert.deepEqual(rows, (await kerfSearch(slow, query)).rows);
  assert.ok(stats.shared_parts > 0);
  assert.ok(steps.length > 2 && steps.at(-1) === 1, `${steps}`);
  assert.deepEqual(steps, steps.toSorted());

  await openIn(page, { url: "/slow/" });
  const whole = stats.object_reads;
  host.requests.length = 0;
  const name = await page.evaluate(async (own) => {
    const control = new AbortController();
    return window.logs.search(own, { signal: control.signal, onProgress: () => control.abort() }).catch((error) => error.name);
  }, query);
  assert.equal(name, "AbortError");
  await until("its reads have ended", () => host.requests.every(({ response }) => response.closed));
  await sleep(3 * host.delayMillis);
  assert.ok(host.requests.length < whole, `${host.requests.length} of ${whole}`);
  assert.deepEqual((await search(page, query)).rows, rows);
});

test("a missing object is an error, never a smaller count", async () => {
  const page = await blankPage();
  await page.route("**/*.seg", (route) => route.fulfill({ status: 404 }));
  await openIn(page, { url: "/logs/" });
  const { code, message } = await search(page, "level=ERROR | count()");
  assert.equal(code, "damaged");
  assert.match(message, /\.seg` is missing/);
});

test("files are never uploaded, and kept ones outlast the page until they are forgotten", async () => {
  const page = await blankPage(write("local.log", "2026-03-01 12:00:00 INFO started\n"));
  host.requests.length = 0;
  await openIn(page, { files: true, timezone: "Asia/Tokyo", keep: "a/b" });
  assert.deepEqual(host.requests.filter(({ url, method }) => method !== "GET" || !url.startsWith("/kerf/")), []);
  await page.reload();
  await page.waitForFunction(() => window.kerf);
  assert.deepEqual(await page.evaluate(() => window.kerf.keptNames()), ["a/b"]);
  await openIn(page, { kept: "a/b" });
  assert.equal((await search(page, "")).rows[0]["@timestamp"], Date.UTC(2026, 2, 1, 3));
  await page.evaluate(() => window.kerf.forget("a/b"));
  assert.equal((await openIn(page, { kept: "a/b" })).code, "no_repository");
});

test("a file that cannot be taken gets a message that names it and the cause", async () => {
  const page = await blankPage();
  const refusal = async (name, bytes, options) => {
    await page.locator("input").setInputFiles(write(name, bytes));
    return openIn(page, { files: true, ...options });
  };
  assert.match((await refusal("cut.gz", gzipSync(json).subarray(0, 9000))).message, /^cut\.gz: the archive is cut off/);
  assert.match((await refusal("logs.zip", "PK\x03\x04 and so on")).message, /^logs\.zip: .*a zip archive/);
  const dates = "03/04/2026 10:00:00 INFO started\n";
  assert.equal((await refusal("dates.log", dates)).code, "ambiguous_dates");
  await refusal("dates.log", dates, { dateOrder: "dmy" });
  assert.equal((await search(page, "")).rows[0]["@timestamp"], Date.UTC(2026, 3, 3, 10));
  await refusal("empty.log", "");
  assert.equal(await count(page), 0);
});

test("logs that are too large for the device are refused, and the page goes on", async () => {
  const huge = write("huge.log", "");
  truncateSync(huge, 200 * 2 ** 30);
  const page = await blankPage(huge);
  const { code, message } = await openIn(page, { files: true });
  assert.equal(code, "too_large");
  assert.match(message, /215 GB of logs is too much for this device/);

  await page.locator("input").setInputFiles(write("noise.log", noise(4_000_000)));
  assert.equal((await openIn(page, { files: true, maxBytes: 1_000_000 })).code, "too_large");
  const session = await page.context().newCDPSession(page);
  await session.send("Storage.overrideQuotaForOrigin", { origin: host.origin, quotaSize: 100_000 });
  assert.match((await openIn(page, { files: true, keep: "noise" })).message, /no room to keep/);
  assert.deepEqual(await page.evaluate(() => window.kerf.keptNames()), []);
  await openIn(page, { files: true });
  assert.equal(await count(page), 20_000);
});

test("reading files reports progress, and can be cancelled", async () => {
  const page = await blankPage(...paths);
  const outcome = await page.evaluate(async () => {
    const control = new AbortController();
    const opening = window.kerf.open({ files: document.querySelector("input").files, signal: control.signal, onProgress: (progress) => control.abort(progress) });
    return opening.catch((reason) => reason);
  });
  assert.ok(outcome.done < outcome.total && outcome.total > json.length, JSON.stringify(outcome));
});
