// What `open()` is given, checked for callers that have no types to do so.

import { KerfError } from "./error.ts";
import type { EdgeSource, FileSource, HostSource, KeptSource } from "./types.ts";

export type AnySource = FileSource | KeptSource | HostSource | EdgeSource;

/** The key that names each kind of source, and the options that go with it. */
const KINDS = {
  url: [],
  files: ["timezone", "dateOrder", "parser", "keep", "maxBytes"],
  kept: [],
  endpoint: ["token", "getToken"],
} satisfies Record<string, string[]>;
const CONTROL = ["signal", "onProgress"];

const listed = (names: string[]): string => names.map((name) => `\`${name}\``).join(", ");

/** The source without its undefined keys. */
export function checked(source: unknown): AnySource {
  const given = typeof source === "object" ? Object.entries(source ?? {}).filter(([, value]) => value != null) : [];
  const keys = given.map(([key]) => key);
  const [found, another] = Object.entries<string[]>(KINDS).filter(([kind]) => keys.includes(kind));
  if (!found || another) throw new KerfError("bad_request", `open() takes an object with one of ${listed(Object.keys(KINDS))}, as in \`open({ url: "/logs/" })\`.`);
  const [kind, options] = [found[0], [...found[1], ...CONTROL]];
  const unknown = keys.find((key) => key !== kind && !options.includes(key));
  if (unknown !== undefined) throw new KerfError("bad_request", `\`open({ ${kind} })\` has no option \`${unknown}\`. It takes ${listed(options)}.`);
  return Object.fromEntries(given) as unknown as AnySource;
}

/** A file may come from another frame, which has a `Blob` of its own. */
function isBlob(value: unknown): value is Blob {
  return typeof (value as Partial<Blob> | null)?.arrayBuffer === "function";
}

export function fileList(files: FileSource["files"]): Blob[] {
  const all = isBlob(files) ? [files] : Array.from(files);
  if (!all.every(isBlob)) throw new KerfError("bad_request", "`files` takes a `File` or a `Blob`, or a list of them. For text, use `new Blob([text])`.");
  if (all.length === 0) throw new KerfError("bad_request", "No file was chosen.");
  return all;
}
