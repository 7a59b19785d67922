// The app in Chromium, as the Worker serves it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { DIST, assertAccessible, drop, hasFocus, shows, stallReading, startBrowser, startHost } from "./support/browser.mjs";
import { startEdge } from "./support/edge.mjs";
import { kerf, scratchFolder } from "./support/programs.mjs";

const at = (minute) => Date.UTC(2026, 2, 1, 0, minute);
const event = (n) => ({ time: new Date(at(n)), level: n % 10 ? "INFO" : "ERROR", service: ["cart", "auth", "pay*"][n % 3], n, msg: `request ${n} ${n % 100 ? "done" : "timed out"}` });
const LOGS = Array.from({ length: 1200 }, (_, n) => JSON.stringify(event(n))).join("\n");
const HOSTILE = ['<img src=x onerror="window.hacked=1"><script>window.hacked=1</script>', "javascript:window.hacked=1", "\x1b]0;title\x07\u202egnp.exe", '=HYPERLINK("x")', '" or * | drop(x) //'];

const edge = await startEdge();
await edge.ingest("demo", LOGS);
await edge.flush("demo");
await edge.ingest("hostile", HOSTILE.map((text) => JSON.stringify({ time: new Date(at(0)), msg: text, [text]: "key", constructor: "own" })).join("\n"));
await edge.ingest("guarded", LOGS);
await edge.configure("guarded", { max_groups: 100 });
const newPage = await startBrowser();

const open = (state, options) => newPage(`${edge.origin}/#${new URLSearchParams({ token: edge.token, ...state })}`, options);
const stateOf = (page) => Object.fromEntries(new URLSearchParams(new URL(page.url()).hash.slice(1)));
const editor = (page) => page.getByRole("textbox", { name: "Query" });
const button = (page, name) => page.getByRole("button", { name, exact: true }).first();
const total = (page, events) => page.getByText(`${events} matching event`).first().waitFor();
const cells = (page) => page.locator("kerf-table td").allTextContents();

async function run(page, query) {
  await editor(page).press("ControlOrMeta+a");
  await page.keyboard.insertText(query);
  await page.keyboard.press("Enter");
}

const chosenLogs = (page) => page.getByLabel("Logs", { exact: true }).locator("option:checked").textContent();
const lines = (count, text) => `2026-03-01 12:00:00 INFO ${text}\n`.repeat(count);
const dropOn = (page, files) => drop(page.locator("kerf-app"), files);
const PHONE = { viewport: { width: 360, height: 720 }, hasTouch: true, isMobile: true };

async function download(page, format) {
  const [saved] = await Promise.all([page.waitForEvent("download"), button(page, `Download ${format}`).click()]);
  assert.match(saved.suggestedFilename(), new RegExp(`^${stateOf(page).repository}-\\d{8}-\\d{6}\\.${format.toLowerCase()}$`));
  return readFileSync(await saved.path(), "utf8");
}

test("the link signs in, the first screen teaches, and the token is never in the address", async () => {
  const page = await open();
  await page.getByRole("button", { name: "timeChart(level)" }).waitFor();
  for (const name of ["Try a query", "Drop a file", "Connect a shipper"]) await page.getByRole("heading", { name }).waitFor();
  await assertAccessible(page);
  await page.getByRole("button", { name: "level=ERROR" }).click();
  await shows(page, /^120 events in .* read .* pruned 0% by time, 0% by bloom filters/s);
  assert.deepEqual(stateOf(page), { repository: "demo", q: "level=ERROR" });
  await page.goBack();
  await page.getByRole("heading", { name: "Try a query" }).waitFor();
  assert.deepEqual(stateOf(page), { repository: "demo" });
});

test("a search's link asks for a token, and then runs", async () => {
  const page = await newPage(`${edge.origin}/#repository=demo&q=count()`);
  for (const token of ["wrong", edge.token]) {
    await page.getByLabel("Token", { exact: true }).fill(token);
    await button(page, "Sign in").click();
    if (token === "wrong") await page.getByRole("alert").waitFor().then(() => assertAccessible(page));
  }
  await page.locator("figure").filter({ hasText: "1,200" }).waitFor();
  await button(page, "Sign out").click();
  await page.reload();
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
});

test("the editor colours, completes, and underlines what the parser refuses", async () => {
  const page = await open({ q: "" });
  await button(page, "Filter by level = INFO").waitFor();
  await page.keyboard.press("/");
  for (const [typed, option] of [["lev", "level"], ["=E", "ERROR"], [" | groupB", "groupBy"], ["serv", "service"]]) {
    await page.keyboard.type(typed);
    await page.locator(".cm-tooltip-autocomplete:not(.cm-tooltip-autocomplete-disabled) li").first().filter({ hasText: option }).waitFor();
    await page.keyboard.press("Tab");
  }
  assert.equal(await editor(page).textContent(), "level=ERROR | groupBy(service)");
  assert.equal(await page.locator(".token-function").textContent(), "groupBy");
  await page.keyboard.press("Enter");
  await shows(page, /^3 rows/);

  await run(page, '"😀" | gruopBy(level)');
  assert.equal(await page.locator(".cm-lintRange-error").textContent(), "gruopBy");
  await page.getByRole("alert").filter({ hasText: "did you mean groupBy" }).waitFor();
  assert.deepEqual(await cells(page), []);
  await assertAccessible(page);
});

test("the time picker, its zone and a drag on the histogram set the range, and back and forward restore it", async () => {
  const page = await open({ q: "" });
  await total(page, "1,200");
  await page.getByLabel("Time zone").selectOption("Asia/Tokyo");
  await button(page, "2026-03-02 04:59:00.000").waitFor();
  await page.getByLabel("Time range").selectOption("Custom range");
  await page.getByLabel("From").fill("2026-03-01T10:00");
  await page.getByLabel("To", { exact: true }).fill("2026-03-01T20:00");
  await button(page, "Apply").click();
  await total(page, 600);
  assert.deepEqual(stateOf(page), { repository: "demo", q: "", start: `${at(60)}`, end: `${at(660)}`, zone: "Asia/Tokyo" });
  await assertAccessible(page);

  const { x, y, width } = await page.locator("kerf-histogram .u-over").boundingBox();
  await page.mouse.move(x + width / 4, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + width / 2, y + 20, { steps: 5 });
  await page.mouse.up();
  await page.waitForURL(() => stateOf(page).start !== `${at(60)}`);
  const [start, end] = [stateOf(page).start, stateOf(page).end].map((millis) => (millis - at(0)) / 60_000);
  assert.ok(Math.abs(start - 210) < 5 && Math.abs(end - 360) < 5, `${start} to ${end}`);
  await total(page, end - start);
  await page.goBack();
  await total(page, 600);
  await page.goForward();
  await page.reload();
  await total(page, end - start);

  await page.getByLabel("Time range").selectOption("Last 15 minutes");
  await shows(page, /^0 events.* 100% by time/s);
  await button(page, "Search all time").click();
  await total(page, "1,200");
});

test("a click on a value filters or excludes it, in the panel, an event or a table", async () => {
  const page = await open({ q: "n<300" });
  const panel = page.getByRole("region", { name: "Fields" });
  await panel.getByRole("listitem").filter({ hasText: /^ERROR30$/ }).waitFor();
  await button(panel, "Exclude level = INFO").click();
  await shows(page, /^30 events/);
  await page.locator(".when").nth(0).click();
  await button(page.locator(".details"), "Filter by service = pay*").click();
  await shows(page, /^10 events/);
  assert.equal(stateOf(page).q, String.raw`n<300 | level!=INFO | service=/^pay\*$/`);

  await run(page, "top(service, limit=2)");
  await button(page.locator("kerf-table"), "Exclude service = auth").click();
  await button(page.locator("kerf-table"), "Filter by service = pay*").waitFor();
  assert.equal(stateOf(page).q, "service!=auth | top(service, limit=2)");
  await button(page, "History").click();
  await button(page, "top(service, limit=2)").click();
  await button(page.locator("kerf-table"), "Filter by service = auth").waitFor();
});

test("the list draws few events, pages to the last, marks matches, and shows the lines around one", async () => {
  const page = await open({ q: "request" });
  await shows(page, /^Newest 200 events/);
  const list = page.getByRole("group", { name: "Events" });
  while (!(await list.getByText("request 0 timed out").isVisible())) await list.evaluate((element) => element.scrollBy(0, 4000));
  await shows(page, /^1,200 events/);
  assert.ok((await list.getByRole("listitem").count()) < 80);

  await run(page, "/timed? out/ n=500");
  await shows(page, /^1 event /);
  assert.deepEqual(await list.locator("mark").allTextContents(), ["timed out", "500"]);
  await list.focus();
  for (const key of ["ArrowDown", "Enter", "Tab", "Enter"]) await page.keyboard.press(key);
  const around = page.getByRole("dialog").getByRole("listitem");
  await around.nth(50).waitFor();
  await assertAccessible(page);
  await button(page, "Earlier lines").click();
  await around.nth(75).waitFor();
  assert.deepEqual((await around.allTextContents()).map((text) => Number(text.match(/"n":(\d+)/)[1])), Array.from({ length: 76 }, (_, n) => 450 + n));
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await assertAccessible(page);
});

test("aggregates are tables that sort, bars, lines and single values", async () => {
  const page = await open({ q: "n<12 | groupBy(n, function=sum(n))" });
  await shows(page, /^12 rows/);
  await button(page.locator("kerf-table"), "n").click();
  await page.locator("th[aria-sort=ascending]").waitFor();
  assert.deepEqual((await cells(page)).filter((_, n) => n % 2 === 0), Array.from({ length: 12 }, (_, n) => `${n}`));
  await assertAccessible(page);

  await button(page, "Bar").click();
  await page.reload();
  const width = async (n) => (await page.locator(".bar").nth(n).boundingBox()).width;
  assert.ok(Math.abs((await width(6)) / (await width(0)) - 5 / 11) < 0.01);
  await assertAccessible(page);

  await run(page, "timeChart(level, span=1h)");
  await page.locator("kerf-results .u-over").hover();
  await page.getByRole("group", { name: "Legend" }).filter({ hasText: /INFO54ERROR6$/ }).waitFor();
  await assertAccessible(page);

  await run(page, "[count(), avg(n)]");
  await shows(page, /^1 row /);
  assert.deepEqual(await page.locator("figure div").allTextContents(), ["1,200", "599.5"]);
  await assertAccessible(page);
});

test("downloads have every row, as the CLI prints them", async () => {
  for (const [repository, q] of [["demo", "level=INFO"], ["demo", "groupBy(service)"], ["hostile", ""]]) {
    const page = await open({ repository, q });
    for (const [format, output] of [["CSV", "csv"], ["NDJSON", "json"]]) {
      assert.equal(await download(page, format), `${await kerf(["search", edge.url(repository), q, "-o", output])}`);
    }
  }
  const csv = await download(await open({ repository: "hostile", q: "groupBy(msg)" }), "CSV");
  assert.ok(csv.includes(`"'=HYPERLINK(`) && csv.includes("\\u001b]0;title") && !csv.includes("\x1b"), csv);
});

test("a refusal by the cost guard offers a range that passes", async () => {
  const page = await open({ repository: "guarded", q: "groupBy(n)" });
  await page.getByRole("alert").getByRole("button", { name: /^Search from 2026/ }).click();
  await shows(page, /^\d\d+ rows/);
});

test("markup, links and escapes in events and field names stay text", async () => {
  const page = await open({ repository: "hostile", q: "" });
  await shows(page, /^5 events/);
  for (let n = 4; n >= 0; n--) await page.locator(".when").nth(n).click();
  await page.locator(".scroller").last().evaluate((list) => list.scrollBy(0, 9999));
  await page.locator("dt").filter({ hasText: HOSTILE[0] }).waitFor();
  await page.getByRole("region", { name: "Fields" }).locator(".field").filter({ hasText: HOSTILE[0] }).click();
  await page.getByRole("list", { name: `Top values of ${HOSTILE[0]}` }).waitFor();
  for (const q of ["timeChart(msg)", "groupBy([msg, constructor, toString])"]) {
    await run(page, q);
    await page.locator("kerf-results").getByText("␛]0;title␇\ufffdgnp.exe").first().waitFor();
    assert.equal(await page.locator("main :is(img, script, a)").count(), 0);
  }
  assert.ok(!(await cells(page)).join().includes("function"));
  await button(page.locator("kerf-table"), `Filter by msg = ${HOSTILE[4]}`).click();
  await shows(page, /^1 row /);
  assert.equal(await page.evaluate(() => window.hacked), undefined);
  const policy = (await fetch(edge.origin, { headers: { accept: "text/html" } })).headers.get("content-security-policy");
  assert.match(policy, /^default-src 'none'; script-src 'self'; .*require-trusted-types-for 'script'/);
  assert.doesNotMatch(policy, /unsafe/);
});

test("it is dark when the system or the user says so, and fits a narrow screen", async () => {
  const page = await open({ q: "timed" }, { colorScheme: "dark", viewport: { width: 360, height: 720 }, hasTouch: true });
  await total(page, 12);
  const background = () => page.locator(".kerf").evaluate((element) => getComputedStyle(element).backgroundColor);
  assert.equal(await background(), "rgb(21, 23, 27)");
  await button(page, "Fields").click();
  await button(page, "Filter by level = ERROR").waitFor();
  await assertAccessible(page);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await page.getByLabel("Theme").selectOption("Light");
  await page.reload();
  await total(page, 12);
  assert.equal(await background(), "rgb(255, 255, 255)");
});

test("on a static host it opens a folder and dropped files, and keeps them if asked", async () => {
  const site = scratchFolder();
  await kerf(["ingest", join(site, "logs"), "-"], LOGS);
  const host = await startHost({ "/any/where/": DIST, "/": site });
  const page = await newPage(`${host.origin}/any/where/`);
  await page.getByLabel("The repository's address").fill("/logs/");
  await button(page, "Open").click();
  await total(page, "1,200");

  await drop(page.locator("kerf-app"), { "a.log": "2026-03-01 12:00:00 ERROR disk full\n", "b.csv": "time;user\n2026-03-01 12:00:01;ann\n" });
  await total(page, 2);
  await page.getByText(/Read 2 events .* as csv, text, taking times with no zone as UTC/).waitFor();
  await button(page, "Keep on this device").click();
  await page.waitForURL(/kept=/);
  await page.reload();
  await total(page, 2);
  await button(page, "Kerf").click();
  await button(page, "Forget a.log and 1 more").click();
  await page.getByRole("heading", { name: "Kept on this device" }).waitFor({ state: "detached" });
});

test("files of one name are told apart, by the back button and after a reload", async () => {
  const page = await open({ q: "" });
  for (const count of [2, 3]) {
    await dropOn(page, { "app.log": lines(count, "started") });
    await total(page, count);
  }
  assert.equal(await chosenLogs(page), "app.log (2)");
  await page.goBack();
  await shows(page, /^2 events/);
  await page.reload();
  await page.getByText("This search was of app.log.").waitFor();
  assert.equal(await chosenLogs(page), "app.log (not open)");
  await dropOn(page, { "app.log": lines(4, "started") });
  await shows(page, /^4 events/);
  await page.goBack();
  await page.getByText("This search was of app.log.").waitFor();
});

test("an opening that fails or is cancelled leaves the open logs as they were", async () => {
  const page = await open({ q: "" });
  await dropOn(page, { "a.log": lines(2, "first") });
  await total(page, 2);
  await dropOn(page, { "b.log": lines(3, "second") });
  await total(page, 3);
  await run(page, "second");
  await page.locator("mark").first().waitFor();
  const assertUnchanged = async () => {
    await shows(page, /^3 events/);
    assert.deepEqual([stateOf(page), await chosenLogs(page)], [{ files: "b.log", q: "second" }, "b.log"]);
  };

  await dropOn(page, { "logs.zip": "PK\x03\x04 and so on" });
  assert.match(await page.getByRole("alert").innerText(), /^logs\.zip: /);
  await assertUnchanged();
  await assertAccessible(page);
  await button(page, "Dismiss").click();
  await page.getByRole("alert").waitFor({ state: "detached" });

  const resume = await stallReading(page);
  const starts = [() => dropOn(page, { "c.log": lines(4, "third") }), () => page.getByLabel("Logs", { exact: true }).selectOption("a.log")];
  for (const start of starts) {
    await start();
    await shows(page, "Reading on this device");
    await page.keyboard.press("Escape");
    await page.locator(".opening").waitFor({ state: "detached" });
    await assertUnchanged();
  }
  await page.evaluate(() => history.go(-2));
  await button(page.locator(".opening"), "Cancel").click();
  await assertUnchanged();
  await resume();
  await page.getByLabel("Logs", { exact: true }).selectOption("a.log");
  await shows(page, /^0 events/);
  await run(page, "first");
  await shows(page, /^2 events/);
});

test("the keys reach the list from anywhere but a text box, and a pick keeps the focus", async () => {
  const page = await open({ q: "n<30" });
  await shows(page, /^30 events/);
  const when = page.locator(".when");
  for (const [key, index] of [["j", 0], ["ArrowDown", 1], ["k", 0]]) {
    await page.keyboard.press(key);
    await hasFocus(when.nth(index));
  }
  for (const key of ["/", "Escape", "ArrowDown"]) await page.keyboard.press(key);
  await hasFocus(when.first());

  await page.keyboard.press("Enter");
  await button(page.locator(".details"), "Filter by level = INFO").press("Enter");
  await shows(page, /^27 events/);
  await hasFocus(page.locator(".found"));
  await button(page, "Exclude level = INFO").press("Enter");
  await shows(page, /^0 events/);
  await hasFocus(page.locator(".field[aria-expanded=true]"));
});

test("a Worker with no repositories says so, and shows them as they come", async () => {
  const empty = await startEdge();
  const page = await newPage(`${empty.origin}/#token=${empty.token}`);
  await page.getByRole("heading", { name: "No repositories yet" }).waitFor();
  await run(page, "count()");
  await shows(page, "No logs are open");
  await assertAccessible(page);
  await empty.ingest("first", LOGS);
  await page.locator("figure").filter({ hasText: "1,200" }).waitFor();
  await empty.ingest("second", LOGS);
  await page.getByLabel("Logs", { exact: true }).focus();
  await page.getByRole("option", { name: "second" }).waitFor({ state: "attached" });
});

test("a link with a mistyped repository or zone says which", async () => {
  const page = await open({ repository: "dmeo", q: "count()" });
  await page.getByRole("alert").filter({ hasText: "There is no repository named dmeo. Check the name" }).waitFor();
  await button(page, "demo").click();
  await page.locator("figure").filter({ hasText: "1,200" }).waitFor();
  await (await open({ zone: "Mars/Olympus" })).getByRole("alert").filter({ hasText: "Mars/Olympus is no time zone, so times are shown in UTC" }).waitFor();
});

test("a row starts with its message and does not repeat its time, and opens to the event as it came", async () => {
  const page = await open({ q: "" });
  const events = [
    ['{"ts": 1772366405.5, "http": {"msg": "a, b"}, "msg": "said \\"hi\\": {", "level": "WARN"}', 'WARN said \\"hi\\": { http={"msg": "a, b"}'],
    ['{"time":"2026-03-01T12:00:04Z","a":[1,2],"b":""}', "a=[1,2] b="],
    ["2026-03-01 12:00:03,250 INFO plain text", "INFO plain text"],
    ["time=2026-03-01T12:00:02Z msg=pairs", "msg=pairs"],
  ];
  await dropOn(page, Object.fromEntries(events.map(([raw], n) => [`${n}.log`, raw])));
  await shows(page, /^4 events/);
  const texts = async () => (await page.locator(".text").allTextContents()).map((text) => text.trim());
  assert.deepEqual(await texts(), events.map(([, shown]) => shown));
  await page.locator(".when").first().click();
  await page.locator(".details").waitFor();
  assert.equal((await texts())[0], events[0][0]);
  await run(page, '"12:00:04"');
  await shows(page, /^1 event /);
  assert.deepEqual(await page.locator("mark").allTextContents(), ["12:00:04"]);
});

test("a chart's labels are whole and fit, on a phone too, and its legend is bare until it is pointed at", async () => {
  for (const options of [{}, PHONE]) {
    const page = await open({ q: "n=7" }, options);
    await total(page, 1);
    await page.evaluate(() => {
      const { fillText, clearRect } = CanvasRenderingContext2D.prototype;
      Object.assign(CanvasRenderingContext2D.prototype, {
        clearRect(...args) {
          this.canvas.labels = [];
          clearRect.apply(this, args);
        },
        fillText(text, x, y) {
          const isY = this.textAlign === "right";
          this.canvas.labels.push({ text, isY, fits: isY || x + this.measureText(text).width / 2 <= this.canvas.width });
          fillText.call(this, text, x, y);
        },
      });
    });
    for (const [q, shown] of [["n=7 or n=900", /^2 events/], ["n<1100", /^Newest/], ["timeChart(level, span=1m)", /^[\d,]+ rows/]]) {
      await run(page, q);
      await shows(page, shown);
      await page.waitForFunction(() => document.querySelector("kerf-app").shadowRoot.querySelector("canvas")?.labels?.length);
      const labels = await page.locator("canvas").evaluate((canvas) => canvas.labels);
      const counts = labels.filter(({ isY }) => isY).map(({ text }) => text);
      assert.ok(counts.length > 1 && counts.every((text) => /^\d+$/.test(text)) && labels.every(({ fits }) => fits), JSON.stringify(labels));
    }
    assert.doesNotMatch(await page.getByRole("group", { name: "Legend" }).ariaSnapshot(), /Time|INFO ?:/);
  }
});

test("a phone shows the date and the whole theme, and a number before its button", async () => {
  const page = await open({ q: "n=7" }, PHONE);
  assert.equal(await page.locator(".when").innerText(), "03-01 00:07:00");
  const widths = await page.getByLabel("Theme").evaluate((select) => ["", "max-content"].map((width) => ((select.style.width = width), select.offsetWidth)));
  assert.ok(widths[0] >= widths[1], `${widths}`);
  assert.ok((await page.locator("header").boundingBox()).height < 50);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await run(page, "groupBy(level)");
  const [value, exclude] = [await button(page, "Filter by _count = 120").boundingBox(), await button(page, "Exclude _count = 120").boundingBox()];
  assert.ok(value.x < exclude.x);
});

test("the status line never says that more was read than is stored", async () => {
  const page = await open({ q: "n=7" });
  await shows(page, /^1 event .* read [\d.]+ k?B of [\d.]+ kB/s);
  await page.route("**/search", async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: (await response.text()).replace(/"bytes_read": ?\d+/, '"bytes_read":80500000') });
  });
  await run(page, "n=8");
  await shows(page, "read 80.5 MB · pruned");
});

test("small and empty files are described in words that fit them", async () => {
  const page = await open({ q: "" });
  await dropOn(page, { "prices.csv": "time;price\n2026-03-01 12:00:01;12,5\n" });
  await page.getByText(/^prices\.csv: 1 row had a number with a comma/).waitFor();
  await run(page, "123456");
  await shows(page, /^0 events/);
  assert.equal(await page.getByText("Letter case matters").count(), 0);
  await run(page, "Price");
  await page.getByText("Letter case matters").waitFor();

  await dropOn(page, { "empty.log": "" });
  await page.getByText("These logs have no events.").waitFor();
  assert.doesNotMatch(await page.locator("main").innerText(), /as nothing|Keep|Letter case|pruned|matching/);
});
