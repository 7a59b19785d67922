import type { Field, FieldList } from "../api/types.ts";
import { groupable } from "./fields.ts";

/** Queries to learn from, each with what it shows. They use fields that these logs have. */
export function samples(list?: FieldList): [query: string, lesson: string][] {
  const known = list ?? { events: 0, fields: [], warnings: [] };
  const [first, second = first] = groupable(known);
  // It is measured for each group, so it should be in the same events.
  const isMeasure = ({ name, min }: Field): boolean => min !== null && /^[\w.]*(duration|latency|_ms|bytes|size|elapsed)[\w.]*$/i.test(name);
  const measure = known.fields.filter(isMeasure).sort((a, b) => Math.abs(a.count - (second?.count ?? 0)) - Math.abs(b.count - (second?.count ?? 0)))[0];
  const value = first?.top.map((top) => top.value).filter((text) => /^\w+$/.test(text)).find((text, at, all) => /^error$/i.test(text) || at === all.length - 1);
  const [few, other] = [first?.name ?? "#type", second?.name ?? "#type"];
  const all: [string | false | undefined, string][] = [
    ["/error|timeout|refused/i", "Words, or a regex, anywhere in an event"],
    [value && `${few}=${value}`, "The events with a field's value"],
    [`top(${other})`, "The commonest values"],
    [`timeChart(${few})`, "Counts over time"],
    [measure && `groupBy(${other}, function=percentile(${measure.name}))`, "Percentiles for each group"],
    ["count()", "A single figure"],
  ];
  return all.flatMap(([query, lesson]) => (query ? [[query, lesson]] : []));
}
