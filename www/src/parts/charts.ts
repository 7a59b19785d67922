// The views of an aggregate, other than its table.

import { html, nothing, type TemplateResult } from "lit";
import { guard } from "lit/directives/guard.js";
import type { Answer, Row } from "../api/types.ts";
import { counted, number } from "./format.ts";
import "./plot.ts";
import { labelOf, type Shape, timelineOf, type View } from "./shape.ts";
import { cell, visible } from "./text.ts";
import { pickable } from "./value.ts";

const MAX_BARS = 100;
const MAX_MEASURES = 6;

export function chart(view: View, answer: Answer, shape: Shape, zone: string, isInteractive: boolean): unknown {
  return guard([view, answer, zone], () => {
    if (view === "single") return figures(answer.rows[0] ?? {}, shape);
    if (!shape.isOverTime) return bars(answer.rows, shape, isInteractive);
    const timeline = timelineOf(answer.rows, shape);
    return html`${leftOut(timeline.leftOut, "more line")}
      <kerf-plot .timeline=${timeline} kind=${view} zone=${zone} label="A chart of ${shape.measures.join(", ")} over time. The table has its values."></kerf-plot>`;
  });
}

function leftOut(count: number, noun: string): unknown {
  return count > 0 ? html`<p class="notice">The table has ${counted(count, noun)}.</p>` : nothing;
}

function measured(row: Row, name: string): string {
  const value = cell(row, name) ?? "–";
  return typeof value === "string" ? visible(value) : number(value);
}

function figures(row: Row, { keys, measures }: Shape): TemplateResult {
  return html`<div class="figures scroller" tabindex="0" role="group" aria-label="Values">
    ${measures.map((name) => html`<figure><div>${measured(row, name)}</div><figcaption>${labelOf(row, keys)} ${visible(name)}</figcaption></figure>`)}
  </div>`;
}

/** Across the page, where long labels can be read. Each measure has its own scale. */
function bars(all: Row[], { keys, measures: allMeasures }: Shape, isInteractive: boolean): TemplateResult {
  const [rows, measures] = [all.slice(0, MAX_BARS), allMeasures.slice(0, MAX_MEASURES)];
  const length = (row: Row, name: string): number => Math.abs(Number(cell(row, name))) || 0;
  const longest = measures.map((name) => Math.max(...rows.map((row) => length(row, name))) || 1);
  const label = (row: Row): unknown => {
    const [key = ""] = keys;
    const value = keys.length === 1 && isInteractive ? cell(row, key) : undefined;
    return value === undefined ? labelOf(row, keys) : pickable(key, value, labelOf(row, keys));
  };
  const bar = (row: Row, name: string, at: number): TemplateResult =>
    cell(row, name) === undefined ? html`<td></td>` : html`<td><span class="bar ${Number(cell(row, name)) < 0 ? "negative" : ""}" .style=${`--share: ${length(row, name) / (longest[at] ?? 1)}`}></span>${measured(row, name)}</td>`;
  return html`${leftOut(all.length - rows.length, "more row")} ${leftOut(allMeasures.length - measures.length, "more column")}
    <div class="scroller" tabindex="0" role="group" aria-label="Bar chart">
      <table class="bars">
        <thead><tr>${[keys.join(" · ") || "Row", ...measures].map((name) => html`<th scope="col">${visible(name)}</th>`)}</tr></thead>
        <tbody>${rows.map((row) => html`<tr><td>${label(row)}</td>${measures.map((name, at) => bar(row, name, at))}</tr>`)}</tbody>
      </table>
    </div>`;
}
