// <kerf-search> in other people's pages, from the packed tarball too.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { DIST, assertAccessible, drop, hasFocus, shows, stallReading, startBrowser, startHost } from "./support/browser.mjs";
import { freePort, serve, startEdge } from "./support/edge.mjs";
import { ROOT, kerf, scratchFolder } from "./support/programs.mjs";

const LOGS = Array.from({ length: 250 }, (_, n) => JSON.stringify({ time: new Date(Date.UTC(2026, 2, 1, 0, n)), level: n % 10 ? "INFO" : "ERROR", n })).join("\n");
const site = scratchFolder();
await kerf(["ingest", join(site, "logs"), "-"], LOGS);
const edge = await startEdge();
await edge.ingest("web", LOGS);

const STRICT = "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; require-trusted-types-for 'script'";
const page = (body, script = "/kerf/kerf.js") => `<script type="module" src="${script}"></script><main><h1>Logs</h1>${body}</main>`;
const host = await startHost(
  { "/kerf/": DIST, "/": site },
  {
    "/static": `<meta http-equiv="Content-Security-Policy" content="${STRICT}">${page('<kerf-search src="/logs/" query="level=ERROR"></kerf-search>')}`,
    "/edge": page(`<kerf-search endpoint="${edge.url("web")}" query="level=ERROR"></kerf-search>`),
    "/files": page("<kerf-search></kerf-search>"),
    "/elsewhere": page('<kerf-search src="/logs/" query="count()"></kerf-search>', `${edge.origin}/kerf.js`),
    "/styled": page(`<style>* { color: red !important; font-size: 40px } button { display: none } kerf-search { --kerf-accent: rgb(0, 0, 200) }</style>
      <kerf-search src="/logs/" theme="dark"></kerf-search><div class="event">Outside</div>`),
  },
);
const newPage = await startBrowser();
const gzipped = (name) => gzipSync(readFileSync(join(DIST, name))).length;

test("it searches a static host under a strict policy, follows its attributes, and tells the page", async () => {
  const tab = await newPage(`${host.origin}/static`);
  await shows(tab, /^25 events/);
  await assertAccessible(tab);
  const change = (name, value, type) =>
    tab.evaluate(([name, value, type]) => new Promise((resolve) => {
      document.addEventListener(type, ({ detail }) => resolve({ ...detail }), { once: true });
      document.querySelector("kerf-search").setAttribute(name, value);
    }), [name, value, type]);
  assert.deepEqual((await change("query", "count()", "kerf-result")).rows, [{ _count: 250 }]);
  assert.equal((await change("start", "2026-03-01T04:00:00Z", "kerf-search")).start, "2026-03-01T04:00:00Z");
  await tab.locator("figure").filter({ hasText: /^10\s/ }).waitFor();
  assert.equal((await change("query", "cuont()", "kerf-error")).code, "bad_query");

  await tab.getByLabel("Time range").selectOption("All time");
  await tab.getByLabel("Query").fill("timeChart(level, span=1h)");
  await tab.keyboard.press("Enter");
  await tab.locator("kerf-plot canvas").waitFor();
  assert.equal((await change("src", "/none/", "kerf-error")).code, "no_repository");
});

test("at an endpoint it asks for a token, and again after a 401, and loads little", async (t) => {
  host.requests.length = 0;
  const tab = await newPage(`${host.origin}/edge`);
  await tab.evaluate((token) => {
    window.tokens = ["expired", token];
    document.querySelector("kerf-search").getToken = async () => window.tokens.shift();
  }, edge.token);
  await shows(tab, /^25 events/);
  assert.deepEqual(await tab.evaluate(() => window.tokens), []);

  const loaded = host.requests.filter(({ url }) => url.startsWith("/kerf/")).map(({ url }) => url.slice("/kerf/".length));
  const [first, wasm] = [loaded.reduce((sum, name) => sum + gzipped(name), 0), gzipped(readdirSync(DIST).find((name) => name.endsWith(".wasm")))];
  t.diagnostic(`gzipped, the first load is ${first} bytes and the WASM ${wasm}`);
  assert.ok(first <= 60_000, `${loaded}`);
  if (!process.env.KERF_QUICK) assert.ok(wasm <= 1_500_000);
});

test("with no source it takes dropped files, and asks about dates that are in doubt", async () => {
  const tab = await newPage(`${host.origin}/files`);
  await tab.getByText("Drop log files here").waitFor();
  await assertAccessible(tab);
  await drop(tab.locator("kerf-search"), { "app.log": "03/04/2026 10:00:00 INFO started\n" });
  await tab.getByRole("button", { name: "Month first" }).click();
  await tab.getByRole("button", { name: "2026-03-04 10:00:00.000" }).waitFor();
  await tab.locator("kerf-search").evaluate((element) => Object.assign(element, { src: "/logs/", query: "level=ERROR" }));
  await shows(tab, /^25 events/);
});

test("a new getToken after a refusal searches again, and one for every error does not spin", async () => {
  const tab = await newPage(`${host.origin}/edge`);
  const element = tab.locator("kerf-search");
  await element.evaluate((own) => {
    window.errors = 0;
    own.getToken = () => "wrong";
    own.addEventListener("kerf-error", () => (own.getToken = () => `wrong ${++window.errors}`));
  });
  await tab.waitForFunction(() => window.errors > 0);
  await sleep(1000);
  assert.ok((await tab.evaluate(() => window.errors)) < 8);
  await element.evaluate((own, token) => {
    own.addEventListener("kerf-error", () => (own.getToken = () => token));
    own.getToken = () => token;
  }, edge.token);
  await shows(tab, /^25 events/);
});

test("other files replace the open ones only once they are read, and the keys work from the query", async () => {
  const tab = await newPage(`${host.origin}/files`);
  const element = tab.locator("kerf-search");
  await tab.getByText("Drop log files here").waitFor();
  await drop(element, { "a.log": "one\ntwo\n" });
  await shows(tab, /^2 events/);
  await drop(element, { "logs.zip": "PK\x03\x04 and so on" });
  await tab.getByRole("alert").waitFor();
  const resume = await stallReading(tab);
  await drop(element, { "b.log": "three\n" });
  await shows(tab, "Reading on this device");
  await tab.keyboard.press("Escape");
  await tab.locator(".opening").waitFor({ state: "detached" });
  await shows(tab, /^2 events/);
  assert.equal(await element.evaluate((own) => own.files[0].name), "a.log");
  await resume();
  await drop(element, { "b.log": "three\n" });
  await shows(tab, /^1 event /);
  assert.equal(await element.evaluate((own) => own.files[0].name), "b.log");
  await tab.getByLabel("Query").press("Escape");
  await tab.keyboard.press("j");
  await hasFocus(tab.locator(".when"));
});

test("it shows a custom range in its zone, and says when that is no zone", async () => {
  const tab = await newPage(`${host.origin}/static`);
  await shows(tab, /^25 events/);
  const set = (properties) => tab.locator("kerf-search").evaluate((element, own) => Object.assign(element, own).updateComplete, properties);
  for (const [properties, label] of [
    [{ start: "2h" }, "Since 2h ago"],
    [{ start: "2026-03-01T01:00:00Z", end: `${Date.UTC(2026, 2, 1, 2, 0, 30)}`, timezone: "Asia/Tokyo" }, "2026-03-01 10:00 to 2026-03-01 11:00:30"],
  ]) {
    await set(properties);
    assert.equal(await tab.locator("option:checked").textContent(), label);
  }
  await tab.evaluate(() => document.addEventListener("kerf-error", ({ detail }) => (window.code = detail.code)));
  await set({ timezone: "Mars/Olympus" });
  await tab.getByRole("alert").filter({ hasText: "Mars/Olympus is no time zone" }).waitFor();
  assert.equal(await tab.evaluate(() => window.code), "bad_request");
});

test("its script may come from another origin, such as the Worker", async () => {
  await (await newPage(`${host.origin}/elsewhere`)).locator("figure").filter({ hasText: "250" }).waitFor();
});

test("the page's styles stay out, its own stay in, and the variables go through", async () => {
  const tab = await newPage(`${host.origin}/styled`);
  await shows(tab, /^Newest \d+ events|^250 events/);
  const style = (locator, name) => locator.first().evaluate((element, own) => getComputedStyle(element)[own], name);
  assert.equal(await style(tab.locator(".text"), "color"), "rgb(227, 230, 235)");
  assert.equal(await style(tab.getByRole("status"), "fontSize"), "13px");
  assert.equal(await style(tab.getByRole("button", { name: "Search" }), "backgroundColor"), "rgb(0, 0, 200)");
  assert.equal(await style(tab.getByText("Outside"), "borderLeftWidth"), "0px");
});

test("the packed tarball works in a new Vite project, with its types, and from a script tag", async () => {
  const project = scratchFolder();
  const run = (program, ...args) => execFileSync(program, args, { cwd: project, encoding: "utf8", stdio: "pipe" });
  const tarball = run("npm", "pack", "--silent", join(ROOT, "www")).trim();
  writeFileSync(join(project, "package.json"), '{"type": "module"}');
  run("npm", "install", "--offline", "--no-audit", `./${tarball}`);
  writeFileSync(join(project, "index.html"), '<!doctype html><script type="module" src="/main.ts"></script>');
  writeFileSync(
    join(project, "main.ts"),
    `import { open, type Row } from "kerf-search";
    const files = [new File(["level=ERROR\\nlevel=INFO"], "a.log")];
    const rows: Row[] = (await (await open({ files })).search("count()")).rows;
    const element = document.createElement("kerf-search");
    element.addEventListener("kerf-result", (event) => (document.title = rows[0]?._count + " " + event.detail.rows.length));
    // @ts-expect-error: a query is text
    element.query = 1;
    [element.files, element.query] = [files, "level=ERROR"];
    document.body.append(element);`,
  );
  run("tsc", "--noEmit", "--strict", "--target", "es2022", "--module", "preserve", "main.ts");
  run("vite", "build");
  const port = await freePort();
  await serve("vite", [project, "--host", "127.0.0.1", "--port", `${port}`], {}, "ready in");
  const built = await startHost({ "/": join(project, "dist") });
  for (const origin of [built.origin, `http://127.0.0.1:${port}`]) await (await newPage(origin)).waitForFunction(() => document.title === "2 1");

  const plain = await startHost({ "/logs/": join(site, "logs"), "/": project }, { "/": page('<kerf-search src="/logs/" query="level=ERROR"></kerf-search>', "node_modules/kerf-search/dist/kerf.js") });
  await shows(await newPage(plain.origin), /^25 events/);
});
