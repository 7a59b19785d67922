// A Worker on real workerd, and a client for it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ROOT, TOKEN, scratchFolder } from "./programs.mjs";

export const MIB = 1 << 20;

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Starts a server, waits until it prints `readyText` if that is given, and stops it when the test or file ends. It has a process group of its own, which `crash` kills. */
export async function serve(program, args, env, readyText) {
  const child = spawn(program, args, { cwd: ROOT, env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"], detached: true });
  const closed = once(child, "close");
  const server = { output: "", isRunning: () => child.exitCode === null, stop: () => (child.kill(), closed), crash: () => (process.kill(-child.pid, "SIGKILL"), closed) };
  after(server.stop);
  await new Promise((resolve, reject) => {
    if (!readyText) child.on("spawn", resolve);
    closed.then(() => reject(new Error(`${program} stopped:\n${server.output}`)), reject);
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => (server.output += chunk).includes(readyText) && resolve());
    }
  });
  return server;
}

/** Runs scripts/dev. With `token: ""` the script chooses the token. */
export async function startEdge({ data = scratchFolder(), token = TOKEN, options = ["--empty", "--no-cron"], port } = {}) {
  port ??= await freePort();
  const args = ["--port", `${port}`, "--data", data, ...options];
  const server = await serve(join(ROOT, "scripts/dev"), args, { KERF_ADMIN_TOKEN: token }, '"limit": 3}');
  return Object.assign(new Edge(port), { port, data, server, token: token || server.output.match(/KERF_TOKEN=(\w+)/)[1] });
}

/** Runs a script or configurations under plain wrangler, with no admin token but what they set. */
export async function startWrangler(...workers) {
  const [port, data] = [await freePort(), scratchFolder()];
  const args = ["dev", ...workers, "--ip", "127.0.0.1", "--port", `${port}`, "--inspector-port", "0"];
  const env = { KERF_ADMIN_TOKEN: undefined, WRANGLER_REGISTRY_PATH: join(data, "registry"), WRANGLER_LOG_PATH: join(data, "logs") };
  const server = await serve("wrangler", [...args, "--persist-to", data, "--env-file", "/dev/null"], env, "Ready on");
  return Object.assign(new Edge(port), { server, token: TOKEN });
}

class Edge {
  constructor(port) {
    this.origin = `http://127.0.0.1:${port}`;
  }

  /** The CLI's name for a repository. */
  url(repository) {
    return `${this.origin}/${repository}`;
  }

  /** `route` is relative to /api/v1/repositories/. A plain object is sent as JSON. */
  post(route, body, headers = {}) {
    return fetch(`${this.origin}/api/v1/repositories/${route}`, {
      method: "POST",
      headers: { authorization: `Bearer ${this.token}`, ...headers },
      body: body?.constructor === Object ? JSON.stringify(body) : body,
      duplex: "half",
    });
  }

  /** An upload for the caller to write, end or break. `reply` gives a Response. */
  startUpload(repository, headers = {}) {
    const upload = request(`${this.origin}/api/v1/repositories/${repository}/events`, {
      method: "POST",
      agent: false,
      headers: { authorization: `Bearer ${this.token}`, ...headers },
    });
    upload.on("error", () => {});
    upload.reply = new Promise((resolve) => upload.on("response", resolve)).then(
      async (reply) => new Response(await text(reply), { status: reply.statusCode, headers: reply.headers }),
    );
    upload.send = (bytes) => new Promise((resolve) => upload.write(bytes, resolve));
    return upload;
  }

  /** `GET R` or `PUT R`. */
  request(method, repository, body) {
    const headers = { authorization: `Bearer ${this.token}` };
    return fetch(`${this.origin}/api/v1/repositories/${repository}`, { method, headers, body: JSON.stringify(body) });
  }

  async info(repository) {
    return okJson(await this.request("GET", repository));
  }

  async configure(repository, settings) {
    return okJson(await this.request("PUT", repository, settings));
  }

  async flush(repository) {
    return okJson(await this.post(`${repository}/flush`));
  }

  /** Compacts until that is done. */
  async compact(repository) {
    while (!(await patiently(() => this.post(`${repository}/compact`))).done);
  }

  /** Fires the cron trigger, and waits for its handler. */
  async tick() {
    assert.equal(await (await fetch(`${this.origin}/cdn-cgi/handler/scheduled`)).text(), "ok");
  }

  async ingest(repository, body, headers) {
    return okJson(await this.post(`${repository}/events`, body, headers));
  }

  async search(repository, query, options = {}) {
    return okJson(await this.post(`${repository}/search`, { query, ...options }));
  }

  async count(repository, filter = "*") {
    return (await this.search(repository, `${filter} | count()`)).rows[0]._count;
  }
}

/** Does as a client should: a slow machine may well keep a request waiting too long. */
export async function patiently(send) {
  for (let attempt = 1; ; attempt++) {
    const response = await send();
    if (response.status !== 429 || attempt === 10) return okJson(response);
    await response.arrayBuffer();
  }
}

export async function until(what, condition) {
  for (let attempt = 0; !(await condition()); attempt++) {
    assert.ok(attempt < 1200, `still waiting until ${what}`);
    await sleep(100);
  }
}

export async function okJson(response) {
  const body = await response.text();
  assert.equal(response.status, 200, body);
  return JSON.parse(body);
}

/** Asserts the status and the shape of an error, and gives the error. */
export async function assertError(pending, status, code) {
  const response = await pending;
  const body = await response.text();
  assert.equal(response.status, status, body.slice(0, 1000));
  assert.equal(response.headers.get("content-type"), "application/json");
  const { error } = JSON.parse(body);
  assert.equal(error.code, code);
  assert.match(error.message, /\w/);
  return error;
}
