// The search page, in Chromium.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { chromium } from "playwright-core";
import { startEdge } from "./support/edge.mjs";

const HOSTILE = '<img src=x onerror="window.hacked=1"><script>window.hacked=1</script>';
const edge = await startEdge();
const events = Array.from({ length: 250 }, (_, n) => ({ time: new Date(Date.UTC(2026, 2, 1, 0, n)), level: n % 10 ? "INFO" : "ERROR", n }));
await edge.ingest("demo", events.map((event) => JSON.stringify(event)).join("\n"));
await edge.ingest("hostile", JSON.stringify({ message: HOSTILE, [HOSTILE]: "key" }));

const browser = await chromium.launch({ executablePath: process.env.KERF_BROWSER, args: ["--disable-quic"] });
after(() => browser.close());

async function open(fragment) {
  const page = await browser.newPage();
  await page.goto(`${edge.origin}/${fragment}`);
  return page;
}

async function search(page, fields) {
  for (const [label, value] of Object.entries(fields)) await page.getByLabel(label, { exact: true }).fill(value);
  await page.getByRole("button", { name: "Search" }).click();
}

const showsRows = (page, rows) => page.getByRole("status").filter({ hasText: new RegExp(`^${rows} rows? `) }).waitFor();

test("the link signs in, and the token leaves the address", async () => {
  const page = await open(`#token=${edge.token}`);
  await showsRows(page, 200);
  assert.ok(!page.url().includes(edge.token));
  await page.getByRole("button", { name: "Older events" }).click();
  await showsRows(page, 250);
  assert.deepEqual(await page.locator("summary").allTextContents(), events.map((event) => JSON.stringify(event)).reverse());
});

test("an aggregate over a time range is a table, and survives a reload and the back button", async () => {
  const page = await open(`#token=${edge.token}`);
  await search(page, { Query: "groupBy(level) | sort(_count)", From: "2026-03-01T01:00:00Z", To: "2026-03-01T02:00:00Z" });
  await showsRows(page, 2);
  await page.reload();
  await showsRows(page, 2);
  assert.deepEqual(await page.locator("th, td").allTextContents(), ["level", "_count", "INFO", "54", "ERROR", "6"]);
  await page.goBack();
  await showsRows(page, 200);
});

test("a bad query shows its caret in place of the results", async () => {
  const page = await open(`#token=${edge.token}`);
  await showsRows(page, 200);
  await search(page, { Query: "gruopBy(level)" });
  await page.getByRole("alert").filter({ hasText: "^" }).waitFor();
  assert.equal(await page.locator("tr").count(), 0);
});

test("without a valid token the page asks for one", async () => {
  const page = await open("");
  await search(page, { Token: "wrong" });
  await page.getByRole("alert").filter({ hasText: "token" }).waitFor();
  await search(page, { Token: edge.token });
  await showsRows(page, 200);
});

test("markup in logs stays text", async () => {
  const page = await open(`#token=${edge.token}&repository=hostile`);
  await page.locator("summary").click();
  for (const tag of ["dt", "dd"]) await page.locator(tag).filter({ hasText: HOSTILE }).waitFor();
  await search(page, { Query: "groupBy(message)" });
  await page.getByRole("cell", { name: HOSTILE, exact: true }).waitFor();
  assert.equal(await page.locator("main img, main script").count(), 0);
  assert.equal(await page.evaluate(() => window.hacked), undefined);
  await assert.rejects(page.evaluate(() => (document.body.innerHTML = "<b>")), /TrustedHTML/);
});
