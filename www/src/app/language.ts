// What the engine itself says about query text.

import { sharedPool } from "../engine/pool.ts";
import type { Pick } from "../parts/value.ts";

export interface FunctionInfo {
  name: string;
  help: string;
  example: string;
  parameters: { name: string; default: string | null; required: boolean }[];
}

let declared: FunctionInfo[] | undefined;

export async function functions(): Promise<FunctionInfo[]> {
  return (declared ??= JSON.parse(await sharedPool.run({}, (worker) => worker.functions())) as FunctionInfo[]);
}

/** The steps before the first aggregate. Rejects with the query's mistake, if it has one. */
export function eventsOf(query: string): Promise<string> {
  return sharedPool.run({}, (worker) => worker.eventsOf(query));
}

export function narrowed(query: string, pick: Pick): Promise<string> {
  return sharedPool.run({}, (worker) => worker.narrowed(query, JSON.stringify(pick)));
}

export function quoted(name: string): Promise<string> {
  return sharedPool.run({}, (worker) => worker.quoted(name));
}
