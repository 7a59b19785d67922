// All that is shown of one search: its status, its problems, and its rows.

import { html, nothing, type PropertyValues, type TemplateResult } from "lit";
import { customElement, property } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import type { Answer } from "../api/types.ts";
import { chart } from "./charts.ts";
import "./events.ts";
import { counted } from "./format.ts";
import { Part } from "./part.ts";
import { problem } from "./problem.ts";
import { hasRoom, type Outcome } from "./runner.ts";
import { type Shape, shapeOf, type View, VIEWS } from "./shape.ts";
import { progressBar, status } from "./status.ts";
import "./table.ts";
import { prose } from "./text.ts";

const CASE_HINT = html`<p class="muted">Letter case matters. <code>/word/i</code> ignores it.</p>`;

/** Tells `view` when one is chosen, `zoom` to ask for another time range, and `more` for the next page. */
@customElement("kerf-results")
export class Results extends Part {
  @property({ attribute: false }) outcome?: Outcome;
  /** The one to show, if the rows allow it. */
  @property() view?: string;
  @property() zone = "UTC";
  @property({ type: Boolean }) isInteractive = false;
  /** More controls, for the end of the status line. */
  @property({ attribute: false }) tools: unknown = nothing;
  #shaped?: { answer: Answer; shape: Shape };

  protected override willUpdate(changed: PropertyValues): void {
    const answer = this.outcome?.answer ?? this.outcome?.partial;
    if (changed.has("outcome") && answer !== this.#shaped?.answer) this.#shaped = answer && { answer, shape: shapeOf(answer) };
  }

  protected override render(): unknown {
    if (!this.outcome) return nothing;
    const { request, error, isBusy, progress } = this.outcome;
    const { answer, shape } = this.#shaped ?? {};
    const views = answer?.columns && answer.rows.length > 0 && shape ? shape.views : [];
    const view = views.find((own) => own === this.view) ?? views[0];
    const choice = (own: View): TemplateResult => html`<button aria-pressed=${own === view} @click=${() => this.tell("view", own)}>${VIEWS[own]}</button>`;
    // A page that failed is not asked for again until someone says so.
    const holdBack = (event: Event): void => {
      if (error) event.stopPropagation();
    };
    return html`<div class="summary">
        <p role="status">${status(this.outcome)}</p>
        ${views.length > 1 ? html`<div class="choices" role="group" aria-label="View">${views.map(choice)}</div>` : nothing} ${this.tools}
        ${isBusy ? progressBar("Searching", progress) : nothing}
      </div>
      ${error && error !== "cancelled" ? problem(error, this.zone, (range) => this.tell("zoom", range)) : nothing}
      ${answer?.warnings.map((warning) => html`<p class="notice">${prose(warning)}</p>`)}
      ${answer && shape ? keyed(request, html`<div class="rows" @more=${holdBack}>${this.#rows(answer, shape, view)}</div>`) : nothing}
      ${answer?.cursor ? this.#ending(this.outcome, answer) : nothing}`;
  }

  #rows(answer: Answer, shape: Shape, view?: View): unknown {
    const { zone, isInteractive } = this;
    if (answer.rows.length === 0) return this.#nothingFound(answer);
    if (!view) return html`<kerf-events .answer=${answer} zone=${zone} ?isInteractive=${isInteractive}></kerf-events>`;
    if (view === "table") return html`<kerf-table .answer=${answer} zone=${zone} ?isInteractive=${isInteractive}></kerf-table>`;
    return chart(view, answer, shape, zone, isInteractive);
  }

  #nothingFound({ stats }: Answer): TemplateResult {
    if (stats.blocks === 0) return html`<div class="empty"><p>These logs have no events.</p></div>`;
    const { query = "", range: { start, end } = {} } = this.outcome?.request ?? {};
    const hint = query.toLowerCase() === query.toUpperCase() ? nothing : CASE_HINT;
    if (start === undefined && end === undefined) return html`<div class="empty"><p>Nothing matches, at any time.</p>${hint}</div>`;
    return html`<div class="empty">
      <p>Nothing matches in this time range.</p>
      <button @click=${() => this.tell("zoom", {})}>Search all time</button>
      ${hint}
    </div>`;
  }

  #ending(outcome: Outcome, { rows }: Answer): unknown {
    if (!hasRoom(outcome)) return html`<p class="notice">The list ends at ${counted(rows.length, "row")}. Narrow the search to see the older ones.</p>`;
    return outcome.error ? html`<p class="notice"><button @click=${() => this.tell("more")}>Load more</button></p>` : nothing;
  }
}
