// Which charts an aggregate's rows can be, and their series.

import type { Answer, Row } from "../api/types.ts";
import { cell, visible } from "./text.ts";

export const VIEWS = { table: "Table", line: "Line", bar: "Bar", single: "Single value" };
export type View = keyof typeof VIEWS;

const BUCKET = "_bucket";
/** More would hold up the page, and could not be told apart. */
const MAX_CHART_ROWS = 30_000;
const MAX_SERIES = 50;

export interface Shape {
  /** The columns that name a row, and those that measure it. */
  keys: string[];
  measures: string[];
  isOverTime: boolean;
  /** The best first. */
  views: View[];
}

/** Values for each of some times, which are epoch milliseconds in order. */
export interface Timeline {
  times: number[];
  series: { label: string; values: (number | null)[] }[];
}

export function shapeOf({ rows, columns, cursor }: Answer): Shape {
  if (!columns || rows.length > MAX_CHART_ROWS || cursor !== null) return { keys: [], measures: [], isOverTime: false, views: ["table"] };
  const isComputed = (name: string): boolean => ["number", "bigint"].includes(typeof cell(rows.find((row) => cell(row, name) !== undefined) ?? {}, name));
  const isOverTime = columns.includes(BUCKET) && isComputed(BUCKET);
  const others = columns.filter((name) => !(isOverTime && name === BUCKET));
  const measures = others.filter((name) => name !== "@timestamp" && isComputed(name));
  const keys = others.filter((name) => !measures.includes(name));
  // A computed key is a number too. It shows in rows that the other keys do not tell apart.
  const areDistinct = (): boolean => new Set(rows.map((row) => JSON.stringify([BUCKET, ...keys].map((name) => String(cell(row, name)))))).size === rows.length;
  let isDistinct;
  while (!(isDistinct = areDistinct()) && measures.length > 1) keys.push(...measures.splice(0, 1));

  const shape = { keys, measures, isOverTime };
  if (measures.length === 0 || (isOverTime && !isDistinct)) return { ...shape, views: ["table"] };
  if (isOverTime) return { ...shape, views: ["line", "bar", "table"] };
  if (rows.length === 1) return { ...shape, views: keys.length === 0 ? ["single", "table"] : ["table", "bar", "single"] };
  return { ...shape, views: ["table", "bar"] };
}

export function labelOf(row: Row, keys: string[]): string {
  return keys.map((name) => visible(cell(row, name) ?? "–", 120)).join(" · ");
}

export function timelineOf(rows: Row[], { keys, measures }: Shape): Timeline & { leftOut: number } {
  const timed = rows.filter((row) => typeof cell(row, BUCKET) === "number");
  const times = [...new Set(timed.map((row) => Number(row[BUCKET])))].sort((a, b) => a - b);
  const places = new Map(times.map((time, at) => [time, at]));
  const [series, leftOut] = [new Map<string, Timeline["series"][number]>(), new Set<string>()];
  for (const row of timed) {
    for (const measure of measures) {
      const id = JSON.stringify([measure, ...keys.map((name) => String(cell(row, name)))]);
      if (!series.has(id) && series.size < MAX_SERIES) {
        const label = [labelOf(row, keys), measures.length > 1 || keys.length === 0 ? visible(measure) : ""].filter(Boolean).join(" ");
        series.set(id, { label, values: times.map(() => null) });
      }
      const [values, value] = [series.get(id)?.values, cell(row, measure)];
      if (!values) leftOut.add(id);
      else if (value !== undefined) values[places.get(Number(row[BUCKET])) ?? 0] = Number(value);
    }
  }
  return { times, series: [...series.values()], leftOut: leftOut.size };
}
