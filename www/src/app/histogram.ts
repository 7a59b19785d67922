// The matching events over time.

import { html, nothing, type TemplateResult } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { KerfError } from "../api/error.ts";
import { counted } from "../parts/format.ts";
import "../parts/plot.ts";
import { type Timeline, timelineOf } from "../parts/shape.ts";
import { prose } from "../parts/text.ts";
import { Companion } from "./companion.ts";

@customElement("kerf-histogram")
export class Histogram extends Companion {
  @property() zone = "UTC";
  @state() private counts?: Timeline | KerfError;

  protected begin(): void {
    this.counts = undefined;
    this.ask(`timeChart(function=count(as=events), timezone=${JSON.stringify(this.zone)})`).then(
      ({ rows }) => (this.counts = timelineOf(rows, { keys: [], measures: ["events"], isOverTime: true, views: [] })),
      (thrown: unknown) => (this.counts = KerfError.from(thrown)),
    );
  }

  protected override render(): unknown {
    const { counts } = this;
    if (!counts) return this.subject ? html`<p class="muted waiting">Counting…</p>` : nothing;
    if (counts instanceof KerfError) return html`<p class="caption muted">No histogram. ${prose(counts.message.split("\n")[0] ?? "")}</p>`;
    const total = counted((counts.series[0]?.values ?? []).reduce((sum: number, count) => sum + (count ?? 0), 0), "matching event");
    return html`<p class="caption"><strong>${total}</strong> <span class="muted hint">Drag to zoom</span> ${this.#zoomOut(counts)}</p>
      ${counts.times.length > 0 ? html`<kerf-plot .timeline=${counts} kind="bar" zone=${this.zone} label="A histogram of ${total}"></kerf-plot>` : nothing}`;
  }

  #zoomOut({ times }: Timeline): TemplateResult | typeof nothing {
    const [first, second, last] = [times[0], times[1], times.at(-1)];
    if (this.subject?.range.start === undefined || first === undefined || last === undefined) return nothing;
    const length = last - first + (second ?? first + 1000) - first;
    return html`<button @click=${() => this.tell("zoom", { start: first - length, end: first + 2 * length })}>Zoom out</button>`;
  }
}
