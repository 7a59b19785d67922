// Real logging libraries, from PyPI and npm, against workerd.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { OTLPLogExporter } from "@opentelemetry/exporter-logs-otlp-http";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BatchLogRecordProcessor, LoggerProvider } from "@opentelemetry/sdk-logs";
import splunk from "splunk-logging";
import winston from "winston";
import LokiTransport from "winston-loki";
import { startEdge } from "../support/edge.mjs";
import { run } from "../support/programs.mjs";
import { T, assertEvents, issue, untilEvents } from "../support/shipping.mjs";
import { installed } from "./installed.mjs";

const edge = await startEdge();

/** Runs a client of clients.py, into the repository of its name. */
async function python(client) {
  const { token } = await issue(edge, client);
  const { status, stderr } = await run(installed("python/bin/python"), [join(import.meta.dirname, "clients.py"), client, edge.origin, token]);
  assert.equal(status, 0, stderr);
  // Handlers report a failure to send, and do not raise it.
  assert.doesNotMatch(stderr, /Traceback|Failed|Exception/);
}

test("elasticsearch", async () => {
  await python("elasticsearch");
  await assertEvents(edge, "elasticsearch", [
    { "@timestamp": T, "#index": "web", "user.name": "Zoë" },
    { "@timestamp": T, "#index": "db", n: "2" },
    { "@timestamp": T, "#index": "web", n: "3" },
  ]);
});

test("humiolib", async () => {
  await python("humiolib");
  await assertEvents(edge, "humiolib", [
    { "@timestamp": T, "#host": "web1", "user.name": "Zoë" },
    { "@timestamp": T, level: "ERROR", zone: "eu" },
    { "@timestamp": T, "@rawstring": "by name" },
  ]);
});

test("OpenTelemetry's Python SDK, in protobuf", async () => {
  await python("opentelemetry");
  const shared = { "service.name": "shop", "scope.name": "checkout", "scope.version": "1.2" };
  await assertEvents(edge, "opentelemetry", [
    { "@timestamp": T, "@rawstring": "card declined", level: "ERROR", amount: "1.5", retry: "false", "items[1]": "b", balance: "-3", ...shared },
    { "@timestamp": T + 1000, "user.name": "Zoë", ...shared },
  ]);
});

test("splunk-handler", async () => {
  await python("splunk_handler");
  await assertEvents(edge, "splunk_handler", [
    { "@timestamp": T + 250, "#index": "web", host: "web1", sourcetype: "text", level: "ERROR", user: "Zoë" },
    { "@timestamp": T + 1000, n: "2" },
  ]);
});

test("python-logging-loki", async () => {
  await python("logging_loki");
  const [event] = await assertEvents(edge, "logging_loki", [{ job: "web", zone: "eu", severity: "error", user: "Zoë" }]);
  assert.ok(event["@timestamp"] > T);
});

test("OpenTelemetry's JavaScript SDK, in JSON", async () => {
  const exporter = new OTLPLogExporter({ url: `${edge.origin}/v1/logs`, headers: (await issue(edge, "otlp-json")).headers });
  const resource = resourceFromAttributes({ "service.name": "shop" });
  const provider = new LoggerProvider({ resource, processors: [new BatchLogRecordProcessor({ exporter })] });
  const span = { traceId: "ab".repeat(16), spanId: "cd".repeat(8), traceFlags: 1 };
  const logger = provider.getLogger("checkout");
  logger.emit({ timestamp: new Date(T), severityText: "warn", body: "slow", attributes: { ms: 2 }, context: trace.setSpanContext(ROOT_CONTEXT, span) });
  logger.emit({ timestamp: new Date(T + 1), body: { user: { name: "Zoë" } } });
  await provider.shutdown();
  await assertEvents(edge, "otlp-json", [
    { "@timestamp": T, "@rawstring": "slow", level: "warn", ms: "2", trace_id: span.traceId, span_id: span.spanId, "service.name": "shop" },
    { "@timestamp": T + 1, "user.name": "Zoë" },
  ]);
});

test("splunk-logging", async () => {
  const logger = new splunk.Logger({ url: edge.origin, token: (await issue(edge, "splunk-logging")).token, maxBatchCount: 0 });
  logger.send({ message: { user: "Zoë" }, severity: "error", metadata: { time: new Date(T + 393), source: "shop", host: "web1" } });
  logger.send({ message: "second", metadata: { time: new Date(T + 1000) } });
  assert.equal((await promisify(logger.flush)()).statusCode, 200);
  await assertEvents(edge, "splunk-logging", [
    { "@timestamp": T + 393, "message.user": "Zoë", severity: "error", source: "shop", host: "web1" },
    { "@timestamp": T + 1000, message: "second" },
  ]);
});

for (const [repository, json, contentType] of [["winston-protobuf", false, "application/x-protobuf"], ["winston-json", true, "application/json"]]) {
  test(`winston-loki, in ${contentType}`, async () => {
    const basicAuth = `kerf:${(await issue(edge, repository)).token}`;
    const options = { json, batching: false, replaceTimestamp: false, gracefulShutdown: false };
    const transport = new LokiTransport({ host: edge.origin, basicAuth, labels: { job: "web" }, format: winston.format.json(), ...options });
    // It falls back on JSON in silence if it cannot load snappy.
    assert.equal(transport.batcher.contentType, contentType);
    winston.createLogger({ transports: [transport] }).error("declined", { timestamp: new Date(T + 5).toISOString(), user: "Zoë" });
    await untilEvents(edge, repository, [{ "@timestamp": T + 5, job: "web", level: "error", message: "declined", user: "Zoë" }]);
  });
}
