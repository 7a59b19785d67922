// Debian's syslog daemons as relays, with the configurations of docs/shippers.md.

import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { globSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { freePort, serve, startEdge, until } from "../support/edge.mjs";
import { ROOT, scratchFolder } from "../support/programs.mjs";
import { T, issue, untilEvents } from "../support/shipping.mjs";
import { installed } from "./installed.mjs";

const edge = await startEdge();
const manual = readFileSync(join(ROOT, "docs/shippers.md"), "utf8");

const DAEMONS = {
  rsyslog: {
    listenOn: (config, port) => config.replaceAll('port="514"', `address="127.0.0.1" port="${port}"`),
    command: (config, folder) => ["usr/sbin/rsyslogd", "-n", "-f", config, "-i", join(folder, "pid"), "-M", ...globSync(installed("rsyslog/usr/lib/*/rsyslog"))],
  },
  "syslog-ng": {
    listenOn: (config, port) => `@version: current\n@include "${installed("syslog-ng/usr/share/syslog-ng/include/scl/elasticsearch/elastic-http.conf")}"\n${config.replaceAll("port(514)", `ip("127.0.0.1") port(${port})`)}`,
    command: (config, folder) => [
      "usr/sbin/syslog-ng", "--foreground", "--no-caps", "--stderr", "-f", config, "--module-path", ...globSync(installed("syslog-ng/usr/lib/syslog-ng/*/")),
      "--persist-file", join(folder, "persist"), "--pidfile", join(folder, "pid"), "--control", join(folder, "control"),
    ],
  },
};

/** Starts a daemon that relays into `repository`, and sends it a message by TCP and one by UDP. */
async function relay(daemon, repository, edit = (config) => config) {
  const [folder, port, { token }] = [scratchFolder(), await freePort(), await issue(edge, repository)];
  const documented = manual.match(new RegExp(`\`\`\`${daemon}\n([^\`]*)`))[1];
  const config = edit(documented).replace("https://kerf.example.com:443", edge.origin).replace("TOKEN", token);
  assert.ok(config.includes(edge.origin));
  writeFileSync(join(folder, "config"), DAEMONS[daemon].listenOn(config, port));
  const [program, ...args] = DAEMONS[daemon].command(join(folder, "config"), folder);
  const env = { LD_LIBRARY_PATH: globSync(installed(daemon, "{usr/,}lib/*/")).join(":"), TZ: "UTC" };
  const server = await serve(installed(daemon, program), args, env);

  let tcp;
  await until(`${daemon} listens`, async () => {
    assert.ok(server.isRunning(), server.output);
    return once((tcp = connect(port, "127.0.0.1")), "connect").then(() => true, () => false);
  });
  tcp.end('<163>1 2026-03-04T06:06:07+01:00 switch1 lacp 7 - - link "eth0" down\n');
  const udp = createSocket("udp4");
  udp.send("<38>1 2026-03-04T05:06:08Z router1 sshd - - - Zoë logged in", port, "127.0.0.1", () => udp.close());
}

test("rsyslog relays TCP and UDP in bulk", async () => {
  await relay("rsyslog", "rsyslog");
  await untilEvents(edge, "rsyslog", [
    { "@timestamp": T, "#index": "syslog", host: "switch1", app: "lacp", level: "err", facility: "local4", message: 'link "eth0" down' },
    { "@timestamp": T + 1000, host: "router1", app: "sshd", level: "info", message: "Zoë logged in" },
  ]);
});

test("rsyslog's defaults post each document alone, with its time", async () => {
  await relay("rsyslog", "rsyslog-defaults", (config) => config.replace(/bulkmode=.*/, ""));
  await untilEvents(edge, "rsyslog-defaults", [
    { "@timestamp": T, "#index": "system", message: 'link "eth0" down' },
    { "@timestamp": T + 1000, message: "Zoë logged in" },
  ]);
});

test("syslog-ng relays TCP and UDP", async () => {
  await relay("syslog-ng", "syslog-ng");
  await untilEvents(edge, "syslog-ng", [
    { "@timestamp": T, "#index": "syslog", HOST: "switch1", PROGRAM: "lacp", PRIORITY: "err", FACILITY: "local4", MESSAGE: 'link "eth0" down' },
    { "@timestamp": T + 1000, HOST: "router1", MESSAGE: "Zoë logged in" },
  ]);
});
