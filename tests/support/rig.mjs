// A Worker inside `rig.worker.js`, with some logs in it.

import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { okJson, startWrangler } from "./edge.mjs";
import { ROOT, TOKEN, generateLogs, scratchFolder } from "./programs.mjs";

/** It defeats every filter and summary, so each block is read whole. */
export const SLOW_FILTER = "/[a-z]{3}.*[0-9]{3}.*[a-z]/i";
export const SEGMENTS = 30;

/** The repository `logs` has SEGMENTS of one block each, and `logs` is their text. `variables` are lines of TOML. */
export async function startRig(variables = "") {
  const folder = scratchFolder();
  cpSync(join(ROOT, "build/worker"), folder, { recursive: true });
  cpSync(join(import.meta.dirname, "rig.worker.js"), join(folder, "rig.js"));
  const own = readFileSync(join(ROOT, "wrangler.toml"), "utf8")
    .replace("build/worker/index.js", "rig.js")
    .replace("rules = [", 'rules = [{ type = "ESModule", globs = ["index.js"] }, ')
    .replace(/\[secrets\]\n.*/, "");
  writeFileSync(join(folder, "wrangler.toml"), `${own}[vars]\nKERF_ADMIN_TOKEN = "${TOKEN}"\n${variables}`);
  const edge = await startWrangler("--config", join(folder, "wrangler.toml"));

  const logs = await generateLogs("json", SEGMENTS * 2_500_000);
  for (let [segment, start] = [1, 0]; segment <= SEGMENTS; segment++) {
    const end = logs.lastIndexOf("\n", (logs.length * segment) / SEGMENTS) + 1;
    await edge.ingest("logs", logs.subarray(start, (start = end)));
  }
  await edge.flush("logs");
  return Object.assign(edge, {
    logs,
    /** Replaces all earlier orders, and starts the counts afresh. */
    order: async (orders = {}) => okJson(await fetch(`${edge.origin}/rig`, { method: "POST", body: JSON.stringify(orders) })),
    observed: async () => okJson(await fetch(`${edge.origin}/rig`)),
  });
}
