// Other products' routes, as docs/shippers.md describes them, with bodies written here. tests/shippers runs real clients.

import assert from "node:assert/strict";
import { test } from "node:test";
import { deflateRawSync, gzipSync } from "node:zlib";
import { okJson, startEdge } from "./support/edge.mjs";
import { ENVELOPES, T, assertEvents, issue, ndjson, send } from "./support/shipping.mjs";

const edge = await startEdge();
const ISO = new Date(T).toISOString();
const GZIP = { "content-encoding": "gzip" };
const bytesOf = (body) => Buffer.from([Object, Array].includes(body.constructor) ? JSON.stringify(body) : body);
const holds = (repository, events) => assertEvents(edge, repository, events);

async function expect(pending, status) {
  const response = await pending;
  const text = await response.text();
  assert.equal(response.status, status, text);
  return text;
}

for (const [name, [path, status, envelop]] of Object.entries(ENVELOPES)) {
  test(`${name} gives the envelope's time and fields, and those in the text`, async () => {
    const { headers } = await issue(edge, name);
    const body = envelop(['2020-01-01T00:00:00Z ERROR "café" user=ada', '{"user":{"id":7}}'], { job: "web" });
    await expect(send(edge, path, body, headers), status);
    await holds(name, [
      { "@timestamp": T, "@rawstring": '2020-01-01T00:00:00Z ERROR "café" user=ada', job: "web", level: "ERROR", user: "ada" },
      { "@timestamp": T, job: "web", "user.id": "7" },
    ]);
  });
}

const WRITES = {
  ...Object.fromEntries(Object.entries(ENVELOPES).map(([name, [path, status, envelop]]) => [name, [path, status, (line) => envelop([line], {})]])),
  bulk: ["/_bulk", 200, (message) => ndjson({ create: {} }, { message })],
  document: ["/system/events", 201, (message) => ({ message })],
  "humio-unstructured": ["/api/v1/ingest/humio-unstructured", 200, (line) => [{ messages: [line] }]],
  "humio-raw": ["/api/v1/ingest/raw", 200, (line) => line],
  "humio-json": ["/api/v1/ingest/json", 200, (message) => [{ message }]],
  "hec-raw": ["/api/v1/ingest/hec/raw", 200, (line) => line],
  logpush: ["/api/v1/ingest/logpush", 200, (message) => ndjson({ message })],
};

for (const [name, [path, status, bodyOf]] of Object.entries(WRITES)) {
  test(`${name} takes gzip, honours a key, and stores nothing that it refuses`, async () => {
    const url = `${path}?repository=rules-${name}&tag=via%3D${name}`;
    const count = () => edge.count(`rules-${name}`, `#via=${name} needle`);
    const [body, key] = [bytesOf(bodyOf("needle")), { "idempotency-key": "k" }];
    const members = Buffer.concat([gzipSync(body.subarray(0, 3)), gzipSync(body.subarray(3))]);
    await expect(send(edge, url, new Blob([members]).stream(), GZIP), status);
    await expect(send(edge, url, body), status);
    assert.equal(await count(), 2);

    const replies = [await expect(send(edge, url, body, key), status), await expect(send(edge, url, body, key), status)];
    assert.equal(replies[0], replies[1]);
    await expect(send(edge, url, bodyOf("another needle"), key), 422);
    await expect(send(edge, url, body, { "content-encoding": "compress" }), 415);
    await expect(send(edge, url, members.subarray(0, -3), GZIP), 400);
    await expect(send(edge, url, body, { authorization: "Bearer wrong" }), 401);
    await expect(send(edge, url, body, (await issue(edge, "elsewhere")).headers), 403);
    assert.equal(await count(), 3);
  });
}

test("with the admin token the index is the repository, and `default` stands in for none", async () => {
  for (const [name, [path, status, bodyOf]] of Object.entries(WRITES)) await expect(send(edge, path, bodyOf(name)), status);
  assert.equal(await edge.count("default"), Object.keys(WRITES).length - 1);
  await holds("system", [{ message: "document" }]);

  await expect(send(edge, "/loki/api/v1/push", WRITES["loki-json"][2]("a"), { "x-scope-orgid": "named" }), 204);
  await expect(send(edge, "/services/collector", { event: "b", index: "named" }), 200);
  await expect(send(edge, "/services/collector/raw?index=named&host=h", "c"), 200);
  await expect(send(edge, "/api/v1/dataspaces/named/ingest-messages", [{ messages: ["d"], tags: { zone: "eu" } }]), 200);
  await holds("named", [{ "@rawstring": "a" }, { "@rawstring": "b" }, { "@rawstring": "c", host: "h" }, { "@rawstring": "d", "#zone": "eu" }]);
});

test("a bulk request may name several indexes, which a token's repository overrides", async () => {
  const indexes = ["many-a", "many-b", undefined, "many-a"];
  const body = indexes.map((_index, n) => ndjson({ index: { _index } }, { "@timestamp": ISO, n })).join("");
  for (let sending = 0; sending < 2; sending++) {
    const reply = await okJson(await send(edge, "/many-c/_bulk?refresh=true", body, { "idempotency-key": "k" }, "PUT"));
    assert.deepEqual([reply.errors, reply.items], [false, Array(4).fill({ index: { status: 201 } })]);
  }
  await holds("many-a", [{ "@timestamp": T, n: "0" }, { n: "3" }]);
  await holds("many-b", [{ n: "1" }]);
  await holds("many-c", [{ n: "2" }]);

  await okJson(await send(edge, "/many-c/_bulk", body, (await issue(edge, "confined")).headers));
  await holds("confined", indexes.map((index) => ({ "#index": index ?? "many-c" })));
  assert.equal(await edge.count("many-*"), 4);
});

test("a bulk item that is refused has its status in its place, and its neighbours are stored", async () => {
  const body = `${ndjson({ create: {} }, { n: 1 }, { index: {} })}{"n":\n${ndjson({ index: {} }, { n: 3 })}`;
  const { errors, items } = await okJson(await send(edge, "/mixed/_bulk", body));
  assert.deepEqual([errors, items[0], items[1].index.status, items[2]], [true, { create: { status: 201 } }, 400, { index: { status: 201 } }]);
  assert.match(items[1].index.error.reason, /JSON object/);
  await holds("mixed", [{ n: "1" }, { n: "3" }]);
});

test("each bulk shipper's time is found", async () => {
  const documents = ["@timestamp", "timestamp", "timereported"].map((key) => ({ [key]: ISO }));
  await okJson(await send(edge, "/api/v1/ingest/elastic-bulk/times/_bulk", documents.map((document) => ndjson({ index: {} }, document)).join("")));
  await holds("times", Array(3).fill({ "@timestamp": T }));
});

test("the start-up of Beats, Logstash and Vector gets the answers it needs", async () => {
  const { headers } = await issue(edge, "probing");
  const probe = async (request, body) => {
    const [method, path] = request.split(" ");
    const response = await send(edge, path, body, headers, method);
    assert.deepEqual([response.status, response.headers.get("x-elastic-product")], [200, "Elasticsearch"], request);
    return method === "HEAD" || response.json();
  };
  assert.partialDeepStrictEqual(await probe("GET /"), { version: { number: "8.17.0", build_flavor: "default" }, tagline: "You Know, for Search" });
  assert.equal((await probe("GET /_license")).license.status, "active");
  assert.equal((await probe("GET /_xpack")).features.ilm.enabled, true);
  for (const path of ["/_ilm/policy/p", "/_data_stream/d", "/_cat/templates/t", "/_ingest/pipeline/p"]) await probe(`GET ${path}`);
  for (const path of ["/", "/_index_template/t", "/_template/t", "/alias"]) await probe(`HEAD ${path}`);
  assert.deepEqual(await probe("PUT /_index_template/t", { padding: "x".repeat(3_000_000) }), { acknowledged: true });
  await expect(fetch(`${edge.origin}/_license`), 401);
});

test("health probes need no token, and a browser still gets the page", async () => {
  const get = (path, headers) => expect(fetch(edge.origin + path, { headers }), 200);
  assert.equal(await get("/services/collector/health/1.0"), '{"text":"HEC is healthy","code":17}');
  assert.equal(JSON.parse(await get("/api/v1/status")).status, "OK");
  assert.equal(JSON.parse(await get("/_cluster/health")).status, "green");
  assert.match(await get("/ready"), /ready/);
  assert.match(await get("/"), /^\{.*You Know, for Search/);
  assert.match(await get("/", { accept: "text/html,*/*" }), /^<!doctype html>/i);
});

test("errors have their protocol's shape", async () => {
  const hec = async (pending, status) => JSON.parse(await expect(pending, status)).code;
  assert.equal(await hec(fetch(`${edge.origin}/services/collector`, { method: "POST", body: "{}" }), 401), 2);
  assert.equal(await hec(send(edge, "/services/collector", "{}", { authorization: "Splunk wrong" }), 401), 3);
  assert.equal(await hec(send(edge, "/services/collector?repository=unmade", { host: "h" }), 400), 12);
  assert.match(JSON.parse(await expect(send(edge, "/_bulk", ""), 400)).error.reason, /action/);
  assert.match(JSON.parse(await expect(send(edge, "/v1/logs", "{", { "content-type": "application/json" }), 400)).message, /malformed/);
  assert.match(await expect(send(edge, "/v1/logs", "\n\x7f"), 400), /^\x12.the body is malformed/s);
  await expect(send(edge, "/api/v1/dataspaces/unmade/ingest-messages", '[{"messages":["good"]},{"messages":["cut'), 400);
  await expect(send(edge, "/v1/logs"), 405);
  await holds("unmade", []);
});

test("Loki's snappy is undone once, whatever Content-Encoding says", async () => {
  await expect(send(edge, "/loki/api/v1/push?repository=once", ENVELOPES["loki-protobuf"][2](["", "x"], {}), { "content-encoding": "snappy" }), 204);
  await holds("once", [{ "@rawstring": "" }, { "@rawstring": "x" }]);
});

test("Loki's JSON may be raw deflate", async () => {
  const body = deflateRawSync(bytesOf(ENVELOPES["loki-json"][2](["x"], {})));
  await expect(send(edge, "/loki/api/v1/push?repository=deflated", body, { "content-encoding": "deflate" }), 204);
  await holds("deflated", [{ "@rawstring": "x" }]);
});

test("a token's parser reads its events, and so does one that the protocol names", async () => {
  await expect(send(edge, "/api/v1/repositories/parsed/parsers/orders", "/^order (?<order>\\d+)/", {}, "PUT"), 200);
  await expect(send(edge, "/services/collector", { event: "order 1" }, (await issue(edge, "parsed", { parser: "orders" })).headers), 200);
  await expect(send(edge, "/services/collector/raw?index=parsed&sourcetype=orders", "order 2"), 200);
  for (const [type, line] of [["orders", "order 3"], ["unknown", "order 4"]]) {
    await expect(send(edge, "/api/v1/dataspaces/parsed/ingest-messages", [{ type, messages: [line] }]), 200);
  }
  await holds("parsed", [{ order: "1" }, { order: "2" }, { order: "3" }, { "@rawstring": "order 4", "#type": "text" }]);
});

test("Logpush's test is answered and not stored, and its batches keep their times", async () => {
  const { headers } = await issue(edge, "pushed");
  const push = (text) => expect(send(edge, "/api/v1/ingest/logpush", gzipSync(text), headers), 200);
  await push('{"content":"tests"}');
  await holds("pushed", []);
  await push(`{"RayID":"a","EdgeStartTimestamp":${T}000000}\n{"RayID":"b","Datetime":"${ISO}"}\n`);
  await holds("pushed", [{ RayID: "a", "@timestamp": T }, { RayID: "b", "@timestamp": T }]);
});
