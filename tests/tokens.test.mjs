// Ingest tokens: what they may do, where they are kept, and how they end.

import assert from "node:assert/strict";
import { test } from "node:test";
import { openBucket } from "./support/bucket.mjs";
import { assertError, okJson, startEdge, until } from "./support/edge.mjs";
import { kerf, tryKerf } from "./support/programs.mjs";
import { issue, send } from "./support/shipping.mjs";

const edge = await startEdge();
const { r2 } = await openBucket(edge);
const TOKENS = "/api/v1/tokens";
const statusOf = async (pending) => {
  const response = await pending;
  return await response.arrayBuffer(), response.status;
};
const ingestStatus = (repository, headers) => statusOf(edge.post(`${repository}/events`, "line\n", headers));

test("an ingest token may ingest into its repository, and do nothing else", async () => {
  const { id, headers } = await issue(edge, "own");
  await edge.ingest("other", "line\n");
  assert.equal(await ingestStatus("own", headers), 200);
  const forbidden = [
    ...["other/events", "own,other/events", "o*/events", "other/ingest"].map((route) => `POST /api/v1/repositories/${route}`),
    ...["search", "export", "explain", "check", "flush", "compact"].map((job) => `POST /api/v1/repositories/own/${job}`),
    ...["", "/fields", "/files", "/queries/q"].map((route) => `GET /api/v1/repositories/own${route}`),
    ...["", "/files/f.csv", "/queries/q"].map((route) => `PUT /api/v1/repositories/own${route}`),
    "POST /api/v1/dataspaces/other/ingest", "POST /_bulk?repository=other", `POST ${TOKENS}`, `GET ${TOKENS}`, `DELETE ${TOKENS}/${id}`,
  ];
  for (const request of forbidden) {
    const [method, path] = request.split(" ");
    assert.equal(await statusOf(send(edge, path, method === "GET" ? undefined : "{}", headers, method)), 403, request);
  }
  await assertError(edge.post("own/search", {}, headers), 403, "forbidden");
  assert.deepEqual([await edge.count("own"), await edge.count("other")], [1, 1]);
});

test("a token comes in any of four schemes, and only whole", async () => {
  const { id, token } = await issue(edge, "schemes");
  const schemes = (secret) => [`Bearer ${secret}`, `Splunk ${secret}`, `Basic ${btoa(`anyone:${secret}`)}`, `ApiKey ${btoa(`id:${secret}`)}`, `ApiKey ${secret}`];
  for (const authorization of [token, edge.token].flatMap(schemes)) assert.equal(await ingestStatus("schemes", { authorization }), 200);
  const altered = token.slice(0, -1) + (token.endsWith("0") ? "1" : "0");
  for (const authorization of [altered, token.slice(0, -1), `${token}0`, id, `kerf_${"0".repeat(64)}`, ""].flatMap(schemes)) {
    assert.equal(await ingestStatus("schemes", { authorization }), 401, authorization);
  }
});

test("neither the bucket nor the list holds a token's secret", async () => {
  const { id, token } = await issue(edge, "listed", { parser: "nginx", expires: "2100-01-01" });
  const stored = await (await r2.get(`tokens/${id}`)).text();
  assert.ok(!stored.includes(token.slice(-32)));
  assert.equal(await ingestStatus("listed", { authorization: `Bearer ${JSON.parse(stored).sha256}` }), 401);
  const { created, ...listed } = (await okJson(await send(edge, TOKENS))).items.find((item) => item.id === id);
  assert.deepEqual(listed, { id, repository: "listed", role: "ingest", parser: "nginx", expires: Date.parse("2100-01-01") });
  assert.ok(Number.isInteger(created));
});

test("a token stops working when it is revoked, here or in another isolate", async () => {
  const here = await issue(edge, "revoked");
  assert.equal(await ingestStatus("revoked", here.headers), 200);
  await okJson(await send(edge, `${TOKENS}/${here.id}`, undefined, {}, "DELETE"));
  assert.equal(await ingestStatus("revoked", here.headers), 401);
  await assertError(send(edge, `${TOKENS}/${here.id}`, undefined, {}, "DELETE"), 404, "not_found");

  const there = await issue(edge, "revoked");
  assert.equal(await ingestStatus("revoked", there.headers), 200);
  await r2.delete(`tokens/${there.id}`);
  await until("the isolate has forgotten it", async () => (await ingestStatus("revoked", there.headers)) === 401);
});

test("a token stops working when it expires", async () => {
  assert.equal(await ingestStatus("expiring", (await issue(edge, "expiring", { expires: "1d" })).headers), 200);
  const { headers } = await issue(edge, "expiring", { expires: "1s" });
  await until("it has expired", async () => (await ingestStatus("expiring", headers)) === 401);
  assert.match((await assertError(edge.post("expiring/events", "line\n", headers), 401, "unauthorized")).message, /expired/);
});

test("a bad request for a token is refused", async () => {
  const ask = (more) => assertError(send(edge, TOKENS, { repository: "a", role: "ingest", ...more }), 400, "bad_request");
  assert.match((await ask({ role: "search", filter: "a=b" })).message, /`ingest`: only that role exists/);
  const bad = [{ role: undefined }, { repository: "a/b" }, { repository: "*" }, { expires: "2020-01-01" }, { expires: "soon" }, { parser: "" }, { filter: "a" }];
  for (const more of bad) await ask(more);
});

test("kerf tokens creates, lists over several pages, and revokes", async () => {
  const token = `${await kerf(["tokens", "create", edge.url("by-cli"), "--expires", "30d"])}`.trim();
  const ingest = () => tryKerf(["ingest", edge.url("by-cli"), "-"], { input: "line\n", token });
  assert.equal((await ingest()).status, 0);
  const list = async (url) => JSON.parse(await kerf(["tokens", "list", url, "-o", "json"]));
  const earlier = (await list(edge.origin)).length;
  await Promise.all(Array.from({ length: 110 }, () => issue(edge, "crowd")));
  assert.equal(new Set((await list(edge.origin)).map(({ id }) => id)).size, earlier + 110);

  const [{ id, created, expires }, ...others] = await list(edge.url("by-cli"));
  assert.deepEqual([expires - created, others], [30 * 86_400_000, []]);
  assert.match(`${await kerf(["tokens", "list", edge.url("by-cli")])}`, new RegExp(`${id} +by-cli +ingest`));
  await kerf(["tokens", "revoke", edge.origin, id]);
  assert.match((await ingest()).stderr, /refused/);
  for (const url of [edge.origin, "folder"]) assert.equal((await tryKerf(["tokens", "create", url])).status, 2);
});
