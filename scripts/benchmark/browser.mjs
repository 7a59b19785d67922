// Usage: node browser.mjs FOLDER
//
// Drives Chromium for browser.py, beside a static host that serves FOLDER as /logs/. Each line of standard input is a
// command's name and arguments, as JSON, and is answered with one line.

import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import sirv from "sirv";

const BLANK = '<!doctype html><input type="file" multiple><script type="module">window.kerf = await import("/kerf.js")</script>';
const [serveApp, serveLogs] = [join(import.meta.dirname, "../../www/dist"), process.argv[2]].map((folder) => sirv(folder));
let servedBytes = 0;

const server = createServer((request, response) => {
  if (request.url === "/blank") return response.setHeader("content-type", "text/html").end(BLANK);
  if (!request.url.startsWith("/logs/")) return serveApp(request, response);
  const { socket } = request;
  const before = socket.bytesWritten;
  response.on("finish", () => (servedBytes += socket.bytesWritten - before));
  request.url = request.url.slice("/logs".length);
  serveLogs(request, response);
});
await once(server.listen(0, "127.0.0.1"), "listening");
const origin = `http://127.0.0.1:${server.address().port}`;

// A profile on the disk, as users have. A private one keeps its blobs in memory.
const profile = mkdtempSync(join(tmpdir(), "kerf-bench-"));
const context = await chromium.launchPersistentContext(profile, { executablePath: process.env.KERF_BROWSER, args: ["--disable-quic"] });
context.setDefaultTimeout(600_000);
const [page] = context.pages();
await page.addInitScript(() => {
  window.longTasks = [];
  new PerformanceObserver((list) => window.longTasks.push(...list.getEntries().map(({ duration }) => duration))).observe({ type: "longtask" });
});

async function blank() {
  await page.goto(`${origin}/blank`);
  await page.waitForFunction(() => window.kerf);
}

/** The tasks of over 50 ms while `action` runs, and the two frames after it. Playwright's own queries would be such tasks, so it asks nothing meanwhile. */
function longTasks(action, argument) {
  return page.evaluate(`(async () => {
    const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    const find = (selector) => document.querySelector("kerf-app").shadowRoot.querySelector(selector);
    await frame();
    window.longTasks.length = 0;
    await (${action})({ frame, find }, ${JSON.stringify(argument)});
    await frame().then(frame);
    return window.longTasks;
  })()`);
}

const commands = {
  version: () => context.browser().version(),

  async open() {
    await blank();
    await page.evaluate(async () => void (window.logs = await window.kerf.open({ url: "/logs/" })));
  },

  search: (query) =>
    page.evaluate(async (own) => {
      const start = performance.now();
      const { rows } = await window.logs.search(own);
      return { seconds: (performance.now() - start) / 1000, rows };
    }, query),

  /** The bytes that the host sends for a search with nothing cached, headers included. */
  async transfer(query) {
    servedBytes = 0;
    await page.evaluate(async (own) => (await window.kerf.open({ url: "/logs/" })).search(own), query);
    return servedBytes;
  },

  async ingest(path) {
    await blank();
    await page.locator("input").setInputFiles(path);
    return page.evaluate(async () => {
      const start = performance.now();
      const logs = await window.kerf.open({ files: document.querySelector("input").files });
      return { seconds: (performance.now() - start) / 1000, events: (await logs.search("count()")).rows[0]._count };
    });
  },

  async openApp() {
    await page.goto(`${origin}/#src=/logs/`);
    await page.getByRole("button", { name: "timeChart(level)" }).waitFor();
  },

  appSearch: (query) =>
    longTasks(async ({ frame, find }, q) => {
      location.hash = new URLSearchParams({ src: "/logs/", q });
      const isDone = () => find("[role=status] strong") && (!find("kerf-histogram") || find("kerf-histogram .caption")) && !find("p.values")?.textContent.startsWith("Counting");
      do await frame();
      while (!isDone());
    }, query),

  appScroll: (events) =>
    longTasks(async ({ frame, find }, last) => {
      while (find(".event").dataset.index < last) {
        find("kerf-events .scroller").scrollBy(0, 2400);
        await frame();
      }
    }, events),
};

try {
  for await (const line of createInterface({ input: process.stdin })) {
    const [name, ...rest] = JSON.parse(line);
    console.log(JSON.stringify((await commands[name](...rest)) ?? null));
  }
} finally {
  await context.close();
  server.close().closeAllConnections();
  rmSync(profile, { recursive: true });
}
