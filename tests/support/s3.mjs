// A MinIO on 127.0.0.1 that goes away when the tests end, and a proxy that can interfere with it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ROOT, scratchFolder } from "./programs.mjs";

export const KEY_ID = "kerf-test-id";
export const SECRET = "kerf-test-secret";
export const KERF = join(process.env.KERF_BIN_DIR ?? join(ROOT, "target/release"), "kerf");

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** An address at which nothing listens. */
export async function freeEndpoint() {
  const server = createServer();
  const endpoint = await listen(server);
  await once(server.close(), "close");
  return endpoint;
}

/** Starts MinIO with these buckets, and points every program that this process runs at it. */
export async function startS3(...buckets) {
  assert.ok(process.env.KERF_MINIO, "set KERF_MINIO to the path of a MinIO server, as .ci/run does");
  const [data, endpoint] = [scratchFolder(), await freeEndpoint()];
  for (const bucket of buckets) mkdirSync(join(data, bucket));
  const server = spawn(process.env.KERF_MINIO, ["server", "--quiet", "--address", new URL(endpoint).host, data], {
    env: { HOME: scratchFolder(), MINIO_ROOT_USER: KEY_ID, MINIO_ROOT_PASSWORD: SECRET, MINIO_BROWSER: "off", MINIO_UPDATE: "off" },
    stdio: ["ignore", "ignore", "inherit"],
  });
  await once(server, "spawn");
  server.unref();
  process.prependListener("exit", () => server.kill("SIGKILL"));

  const isReady = () => fetch(`${endpoint}/minio/health/cluster`).then((reply) => reply.ok, () => false);
  for (const deadline = Date.now() + 60_000; !(await isReady()); await sleep(100)) {
    assert.ok(server.exitCode === null && Date.now() < deadline, "MinIO did not start");
  }
  // The developer's own account must be out of reach.
  for (const name of Object.keys(process.env)) if (/^AWS_|^(https?|all)_proxy$/i.test(name)) delete process.env[name];
  Object.assign(process.env, { AWS_ENDPOINT_URL: endpoint, AWS_ACCESS_KEY_ID: KEY_ID, AWS_SECRET_ACCESS_KEY: SECRET });
  return endpoint;
}

/**
 * Passes each request on to `endpoint`, and gives the proxy's own address. `onReply` sees a request once the server has
 * carried it out; if it returns false, the connection is cut in place of the reply.
 */
export async function startProxy(endpoint, onReply) {
  const server = createServer((incoming, outgoing) => {
    const { method, url, headers } = incoming;
    const upstream = request(endpoint + url, { method, headers }, async (reply) => {
      const body = await buffer(reply);
      if ((await onReply({ method, url, status: reply.statusCode })) === false) outgoing.destroy();
      else outgoing.writeHead(reply.statusCode, reply.headers).end(body);
    });
    incoming.pipe(upstream.on("error", () => outgoing.destroy()));
  });
  after(() => server.close().closeAllConnections());
  return listen(server);
}
