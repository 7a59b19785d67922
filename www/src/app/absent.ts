// What is said in place of results when there are no logs to search.

import { html, nothing, type TemplateResult } from "lit";
import { visible } from "../parts/text.ts";

const SHOWN_REPOSITORIES = 12;

export const NOTHING_OPEN = html`<p class="notice" role="status">No logs are open, so there is nothing to search yet.</p>`;

export function missingRepository(name: string, repositories: string[], choose: (repository: string) => void): TemplateResult {
  const choice = (other: string): TemplateResult => html`<button @click=${() => choose(other)}>${visible(other, 60)}</button> `;
  return html`<div class="problem" role="alert">
    <p>There is no repository named <code>${visible(name, 100)}</code>. ${repositories.length > 0 ? "Check the name, or open another:" : "The first logs that are sent to it will make it."}</p>
    ${repositories.length > 0 ? html`<p class="choices">${repositories.slice(0, SHOWN_REPOSITORIES).map(choice)}</p>` : nothing}
  </div>`;
}
