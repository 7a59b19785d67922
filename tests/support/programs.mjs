// The built programs, and folders that go away when the tests end.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createCipheriv } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";

export const ROOT = join(import.meta.dirname, "../..");
export const TOKEN = "test-token";
const BIN_DIR = process.env.KERF_BIN_DIR ?? join(ROOT, "target/release");

const scratchRoot = mkdtempSync(join(tmpdir(), "kerf-test-"));
process.on("exit", () => rmSync(scratchRoot, { recursive: true, force: true }));

export function scratchFolder() {
  return mkdtempSync(join(scratchRoot, "d"));
}

/** Runs a program to its end. `stdout` is a Buffer. */
export async function run(program, args, { input = "", env = {} } = {}) {
  const child = spawn(program, args, { env: { ...process.env, ...env } });
  // A program that fails early does not read its input; its status tells.
  child.stdin.on("error", () => {}).end(input);
  const [stdout, stderr, [status]] = await Promise.all([buffer(child.stdout), buffer(child.stderr), once(child, "close")]);
  return { status, stdout, stderr: stderr.toString() };
}

/** Runs the CLI, which may fail. */
export function tryKerf(args, { input, token = TOKEN } = {}) {
  return run(join(BIN_DIR, "kerf"), args, { input, env: { KERF_TOKEN: token } });
}

/** Runs the CLI, which must succeed, and gives its standard output. */
export async function kerf(args, input) {
  const { status, stdout, stderr } = await tryKerf(args, { input });
  assert.equal(status, 0, `kerf ${args.join(" ")}: ${stderr}`);
  return stdout;
}

/** The rows and stats of `kerf search`. */
export async function kerfSearch(repository, query, ...options) {
  const { status, stdout, stderr } = await tryKerf(["search", repository, "-o", "json", "--stats", ...options, "--", query]);
  assert.equal(status, 0, stderr);
  return { rows: linesOf(stdout, "utf8").map((line) => JSON.parse(line)), stats: JSON.parse(stderr.trimEnd().split("\n").at(-1)) };
}

/** Whole lines of generated logs: at most `bytes` of them. */
export async function generateLogs(kind, bytes, seed = 1) {
  const { status, stdout, stderr } = await run(join(BIN_DIR, "kerf-loggen"), ["--kind", kind, "--bytes", `${bytes}`, "--seed", `${seed}`]);
  assert.equal(status, 0, stderr);
  return stdout.subarray(0, stdout.lastIndexOf("\n", bytes - 1) + 1);
}

/** Seeded lines that do not compress, so that segments fill quickly. */
export function noise(bytes) {
  const random = createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16)).update(Buffer.alloc((bytes / 4) * 3));
  return Buffer.from(random.toString("base64").replace(/(.{199})./g, "$1\n"));
}

/** The lines that are not empty. Latin-1 keeps every byte as it is. */
export function linesOf(bytes, encoding = "latin1") {
  return bytes.toString(encoding).split("\n").filter(Boolean);
}

/** Fails with the first difference, where deepEqual would print megabytes. */
export function assertSameLines(actual, expected) {
  const [left, right] = [actual, expected].map((bytes) => linesOf(bytes).sort());
  right.forEach((line, index) => assert.equal(left[index], line));
  assert.equal(left.length, right.length);
}
