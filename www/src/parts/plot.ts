// Lines or stacked bars over time. uPlot is fetched when the first one is drawn.

import { html, type TemplateResult } from "lit";
import { customElement, property } from "lit/decorators.js";
import type UPlot from "uplot";
import { number, shortTime } from "./format.ts";
import { Part } from "./part.ts";
import type { Timeline } from "./shape.ts";

/** These and the greys stand out on a light page and on a dark one. */
const COLOURS = ["#4c86d9", "#2fa37c", "#a069d6", "#c9598f", "#2aa3b8", "#8f9a2b", "#b5764a", "#7b83eb", "#d9772b", "#7d8590"];
const LEVEL_COLOURS: [RegExp, string][] = [[/^(error|fatal)$/i, "#e0524a"], [/^warn(ing)?$/i, "#d9a021"]];
const AXIS: UPlot.Axis = { stroke: "#7d8590", grid: { stroke: "#80808024", width: 1 }, ticks: { show: false }, font: "11px system-ui, sans-serif" };
const [SECOND, MINUTE, DAY] = [1000, 60_000, 86_400_000];
const WHOLE_STEPS = Array.from({ length: 20 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();
/** Half of a date, whose tick may be at the very edge. */
const RIGHT_PIXELS = 36;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });

/** Tells `zoom`, with a `start` and an `end`, after a drag. */
@customElement("kerf-plot")
export class Plot extends Part {
  @property({ attribute: false }) timeline!: Timeline;
  @property() kind: "line" | "bar" = "line";
  @property() zone = "UTC";
  @property() label = "";
  #plot?: UPlot;
  readonly #sizes = new ResizeObserver(() => requestAnimationFrame(() => this.#plot?.setSize(this.#size())));

  override connectedCallback(): void {
    super.connectedCallback();
    this.#sizes.observe(this);
    this.requestUpdate();
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#sizes.disconnect();
    this.#plot?.destroy();
    this.#plot = undefined;
  }

  protected override render(): TemplateResult {
    return html`<div class="canvas" role="img" aria-label=${this.label}></div><div class="legend" tabindex="0" role="group" aria-label="Legend"></div>`;
  }

  protected override updated(): void {
    void import("uplot").then(({ default: uPlot }) => this.#draw(uPlot));
  }

  #size(): { width: number; height: number } {
    const { clientWidth = 0, clientHeight = 0 } = this.querySelector(".canvas") ?? {};
    return { width: clientWidth, height: clientHeight };
  }

  #draw(uPlot: typeof UPlot): void {
    const canvas = this.querySelector<HTMLElement>(".canvas");
    if (!this.isConnected || !canvas) return;
    const { timeline: { times, series }, zone } = this;
    const [isBar, first = 0, last = 0] = [this.kind === "bar", times[0], times.at(-1)];
    const span = (times[1] ?? first + SECOND) - first;
    const isWhole = series.every(({ values }) => values.every((value) => Number.isInteger(value ?? 0)));
    let heights = times.map(() => 0);
    const drawn = series.map(({ label, values }, at) => {
      const colour = LEVEL_COLOURS.find(([pattern]) => pattern.test(label))?.[1] ?? COLOURS[at % COLOURS.length];
      const look = isBar ? { fill: colour, width: 0, paths: uPlot.paths.bars?.({ align: 1, size: [0.88, Infinity] }), points: { show: false } } : { width: 1.5, points: { size: 3 } };
      const value = (_: UPlot, __: number, ___: number, index: number | null): string => (index === null || values[index] == null ? "" : number(values[index]));
      heights = heights.map((height, index) => height + (values[index] ?? 0));
      return { options: { label, stroke: colour, value, ...look }, values: isBar ? heights : values };
    });
    // Each bar stands from zero, so the tallest goes behind the others.
    if (isBar) drawn.reverse();
    this.#plot?.destroy();
    this.querySelector(".legend")?.replaceChildren();
    const options: UPlot.Options = {
      ...this.#size(),
      ms: 1,
      padding: [8, RIGHT_PIXELS, 0, 0],
      tzDate: (millis) => uPlot.tzDate(new Date(millis), zone),
      scales: { x: { range: [first, isBar || first === last ? last + span : last] }, y: { range: (_, min, max) => uPlot.rangeNum(Math.min(min, 0), Math.max(max, 0), 0.1, true) } },
      axes: [
        { ...AXIS, size: 26, space: 90, values: (_, ticks, __, ___, step) => ticks.map((tick) => tickLabel(tick, step, zone)) },
        { ...AXIS, ...(isWhole && { incrs: WHOLE_STEPS }), size: 48, space: tickSpace, values: (_, ticks) => ticks.map((tick) => compact.format(tick)) },
      ],
      series: [{ label: "Time", value: (_, millis, __, index) => (index === null ? "" : shortTime(millis, zone)) }, ...drawn.map((it) => it.options)],
      legend: { mount: (_, legend) => this.querySelector(".legend")?.append(legend) },
      cursor: {
        y: false,
        points: { show: !isBar },
        drag: { x: true, y: false, dist: 4, setScale: false },
        // A bar starts at its time, so the nearest time is not always the bar under the pointer.
        dataIdx: (_, __, nearest, millis) => (isBar && millis < (times[nearest] ?? 0) ? Math.max(nearest - 1, 0) : nearest),
      },
      hooks: { setSelect: [(plot) => this.#zoom(plot)] },
    };
    this.#plot = new uPlot(options, [times, ...drawn.map((it) => it.values)], canvas);
  }

  #zoom(plot: UPlot): void {
    const { left, width } = plot.select;
    if (width === 0) return;
    const [start, end] = [plot.posToVal(left, "x"), plot.posToVal(left + width, "x")];
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    const unit = [MINUTE, SECOND].find((round) => end - start > 50 * round) ?? 1;
    this.tell("zoom", { start: Math.floor(start / unit) * unit, end: Math.ceil(end / unit) * unit });
  }
}

/** A step is less than three times the least space, so even a low chart has a tick other than zero. */
function tickSpace(_: UPlot, _axis: number, _min: number, _max: number, pixels: number): number {
  return Math.min(26, pixels / 3);
}

function tickLabel(millis: number, step: number, zone: string): string {
  const [date = "", time = ""] = shortTime(millis, zone).split(" ");
  return step >= DAY || time === "00:00:00" ? date : step >= MINUTE ? time.slice(0, 5) : time;
}
