// Requests as shippers make them, and the protobuf that some of them send.

import assert from "node:assert/strict";
import { okJson, until } from "./edge.mjs";

/** 2026-03-04T05:06:07Z, in epoch milliseconds. */
export const T = 1772600767000;

/** Sends to any path, with the admin token unless `headers` has another. An object or an array goes as JSON. */
export function send(edge, path, body, headers = {}, method = body === undefined ? "GET" : "POST") {
  return fetch(edge.origin + path, {
    method,
    headers: { authorization: `Bearer ${edge.token}`, ...headers },
    body: [Object, Array].includes(body?.constructor) ? JSON.stringify(body) : body,
    duplex: "half",
  });
}

/** Issues an ingest token. */
export async function issue(edge, repository, more = {}) {
  const issued = await okJson(await send(edge, "/api/v1/tokens", { repository, role: "ingest", ...more }));
  return { ...issued, headers: { authorization: `Bearer ${issued.token}` } };
}

/** A repository's events, oldest first. None if there is no such repository. */
export async function eventsOf(edge, repository, query = "") {
  const response = await edge.post(`${repository}/search`, { query, order: "oldest" });
  return response.status === 404 ? (await response.text(), []) : (await okJson(response)).rows;
}

export const ndjson = (...values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");

export function varint(value) {
  return Buffer.from(value < 128 ? [value] : [128 + (value % 128), ...varint(Math.floor(value / 128))]);
}

/** A protobuf field that holds a string, or a message of these fields. */
export function field(number, ...parts) {
  const bytes = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([varint(number * 8 + 2), varint(bytes.length), bytes]);
}

/** A snappy block that is one literal. */
export function snappy(bytes) {
  const literal = Buffer.from([63 << 2, 0, 0, 0, 0]);
  literal.writeUInt32LE(bytes.length - 1, 1);
  return Buffer.concat([varint(bytes.length), literal, bytes]);
}

const attribute = (key, stringValue) => ({ key, value: { stringValue } });

function otlpRecord(line) {
  const time = Buffer.from([1 * 8 + 1, ...Buffer.alloc(8)]);
  time.writeBigUInt64LE(BigInt(T) * 1_000_000n, 1);
  return field(2, time, field(5, field(1, line)));
}

/**
 * For each protocol with envelopes: its path, the status of success, and a body that gives each of `lines` the time T
 * and the fields of `shared`.
 */
export const ENVELOPES = {
  humio: ["/api/v1/ingest/humio-structured", 200, (lines, attributes) => [{ events: lines.map((rawstring) => ({ timestamp: T, rawstring, attributes })) }]],
  hec: ["/services/collector/event", 200, (lines, fields) => lines.map((event) => JSON.stringify({ time: T / 1000, event, fields })).join("")],
  "otlp-json": ["/v1/logs", 200, (lines, shared) => ({
    resourceLogs: [{
      resource: { attributes: Object.entries(shared).map((pair) => attribute(...pair)) },
      scopeLogs: [{ logRecords: lines.map((stringValue) => ({ timeUnixNano: `${T}000000`, body: { stringValue } })) }],
    }],
  })],
  "otlp-protobuf": ["/v1/logs", 200, (lines, shared) => {
    const attributes = Object.entries(shared).map(([key, value]) => field(1, field(1, key), field(2, field(1, value))));
    return field(1, field(1, Buffer.concat(attributes)), field(2, Buffer.concat(lines.map(otlpRecord))));
  }],
  "loki-json": ["/loki/api/v1/push", 204, (lines, stream) => ({ streams: [{ stream, values: lines.map((line) => [`${T}000000`, line]) }] })],
  "loki-protobuf": ["/loki/api/v1/push", 204, (lines, shared) => {
    const labels = `{${Object.entries(shared).map(([key, value]) => `${key}="${value}"`).join(", ")}}`;
    const entries = lines.map((line) => field(2, field(1, [1 * 8], varint(T / 1000)), field(2, line)));
    return snappy(field(1, field(1, labels), Buffer.concat(entries)));
  }],
};

/** Asserts that a repository has these events and no others, each with at least these fields. */
export async function assertEvents(edge, repository, expected, query) {
  const events = await eventsOf(edge, repository, query);
  assert.equal(events.length, expected.length, JSON.stringify(events));
  assert.partialDeepStrictEqual(events, expected);
  return events;
}

/** The same, once as many have arrived. */
export async function untilEvents(edge, repository, expected, query) {
  await until(`${repository} has its events`, async () => (await eventsOf(edge, repository, query)).length >= expected.length);
  return assertEvents(edge, repository, expected, query);
}
