import { html, type TemplateResult } from "lit";
import { customElement } from "lit/decorators.js";
import { Part } from "../parts/part.ts";
import { visible } from "../parts/text.ts";
import { recentQueries, remember } from "./stored.ts";

/** The recent queries. It tells `query` with the one that is chosen. */
@customElement("kerf-history")
export class History extends Part {
  protected override render(): TemplateResult {
    const queries = recentQueries();
    const item = (query: string): TemplateResult =>
      html`<li><button popovertarget="history" popovertargetaction="hide" @click=${() => this.tell("query", query)}>${visible(query, 300)}</button></li>`;
    const list = html`<ul>${queries.map(item)}</ul>
      <button popovertarget="history" popovertargetaction="hide" @click=${() => remember("history")}>Clear the history</button>`;
    return html`<button popovertarget="history">History</button>
      <div id="history" popover @beforetoggle=${() => this.requestUpdate()}>${queries.length > 0 ? list : html`<p class="muted">The queries that you run will be here.</p>`}</div>`;
  }
}
