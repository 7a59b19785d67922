// Chromium, and a static host for it to read from.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";
import sirv from "sirv";
import { ROOT } from "./programs.mjs";

export const DIST = join(ROOT, "www/dist");
export const LAUNCH = { executablePath: process.env.KERF_BROWSER, args: ["--disable-quic"] };
const AXE = readFileSync(join(ROOT, "node_modules/axe-core/axe.min.js"), "utf8");

/** Gives a function that opens an address in a profile of its own. A page's uncaught errors fail the file. */
export async function startBrowser() {
  const [browser, errors] = [await chromium.launch(LAUNCH), []];
  after(async () => {
    await browser.close();
    assert.deepEqual(errors, []);
  });
  return async (address, options) => {
    const context = await browser.newContext({ timezoneId: "UTC", locale: "en-GB", ...options });
    context.setDefaultTimeout(30_000);
    const page = await context.newPage();
    page.on("pageerror", (error) => errors.push(error.stack || error.message));
    page.on("console", (message) => /Content Security Policy/.test(message.text()) && errors.push(message.text()));
    await page.goto(address);
    return page;
  };
}

/**
 * Serves each of `folders` under its path, and each of `pages` as HTML. `requests` lists what was asked for.
 * Set `ignoresRange`, `allowsOrigins` or `delayMillis` on it to change how it behaves.
 */
export async function startHost(folders, pages = {}) {
  const host = { requests: [], ignoresRange: false, allowsOrigins: false, delayMillis: 0 };
  const mounts = Object.entries(folders).map(([path, folder]) => [path, sirv(folder, { dev: true })]);
  const server = createServer(async (request, response) => {
    const { url, method, headers } = request;
    host.requests.push({ url, method, range: headers.range, response });
    if (headers.range) await sleep(host.delayMillis);
    if (host.ignoresRange) delete headers.range;
    if (host.allowsOrigins) response.setHeader("access-control-allow-origin", "*");
    if (url in pages) return response.setHeader("content-type", "text/html").end(`<!doctype html><html lang="en"><title>Test</title><link rel="icon" href="data:,">${pages[url]}`);
    const [path, serve] = mounts.find(([own]) => url.startsWith(own)) ?? [];
    if (!serve) return response.writeHead(404).end();
    request.url = url.slice(path.length - 1);
    serve(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  after(() => server.close().closeAllConnections());
  return Object.assign(host, { origin: `http://127.0.0.1:${server.address().port}` });
}

export async function assertAccessible(page) {
  await page.evaluate(AXE);
  const { violations } = await page.evaluate(() => window.axe.run());
  assert.deepEqual(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)} ${nodes[0].failureSummary}`), []);
}

/** Waits until the status line says this. */
export function shows(page, text) {
  return page.getByRole("status").filter({ hasText: text }).waitFor();
}

/** Waits until the focus is on this element. */
export function hasFocus(locator) {
  return locator.and(locator.page().locator(":focus")).waitFor();
}

/** Files that are opened from now on are never read, until the function that it gives is called. */
export async function stallReading(page) {
  await page.evaluate(() => {
    const { postMessage } = Worker.prototype;
    Worker.prototype.postMessage = function (call) {
      if (call.m !== "ingest") postMessage.call(this, call);
    };
    window.resume = () => void (Worker.prototype.postMessage = postMessage);
  });
  return () => page.evaluate(() => window.resume());
}

/** Drops files on an element. Each is a name and a text. */
export function drop(locator, files) {
  return locator.evaluate((element, all) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of Object.entries(all)) dataTransfer.items.add(new File([text], name));
    element.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, files);
}
