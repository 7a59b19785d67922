// Saves all the rows of a search, and not only those that have been shown.

import { html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { KerfError } from "../api/error.ts";
import { breathe, rowJson } from "../api/reply.ts";
import { size } from "../api/size.ts";
import { sharedPool } from "../engine/pool.ts";
import { counted } from "../parts/format.ts";
import { Part } from "../parts/part.ts";
import type { Outcome } from "../parts/runner.ts";
import { prose } from "../parts/text.ts";
import { downloadName } from "./names.ts";

type Format = "csv" | "ndjson";

const MAX_BYTES = 500_000_000;
const PAGE_ROWS = 10_000;
/** So many rows are written in a few milliseconds. */
const PART_ROWS = 500;

async function file({ request: { logs, query, range }, answer }: Outcome, format: Format, signal: AbortSignal, onRows: (rows: number) => void): Promise<Blob> {
  const parts: Blob[] = [];
  let [page, bytes, count] = [answer, 0, 0];
  while (page) {
    for (let at = 0; at < page.rows.length; at += PART_ROWS) {
      const rows = page.rows.slice(at, at + PART_ROWS).map(rowJson);
      const part = new Blob([format === "csv" ? `[${rows.join(",")}]` : `${rows.join("\n")}\n`]);
      if ((bytes += part.size) > MAX_BYTES) throw new KerfError("too_large", `A download may have ${size(MAX_BYTES)}. Narrow the search, or use \`kerf search\`.`);
      parts.push(part);
      onRows((count += rows.length));
      await breathe();
      signal.throwIfAborted();
    }
    page = page.cursor === null ? undefined : await logs.search(query, { ...range, cursor: page.cursor, limit: PAGE_ROWS, signal });
  }
  return format === "csv" ? sharedPool.run({ signal }, (worker) => worker.csv(parts, answer?.columns ?? null)) : new Blob(parts);
}

@customElement("kerf-download")
export class Download extends Part {
  @property({ attribute: false }) outcome?: Outcome;
  /** Of the logs, for the file's name. */
  @property({ attribute: false }) name = "";
  @property() zone = "UTC";
  @state() private running?: AbortController;
  @state() private rows = 0;
  @state() private error?: KerfError;

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.running?.abort();
  }

  protected override render(): unknown {
    if (this.running) return html`<span class="muted">${counted(this.rows, "row")}…</span><button @click=${() => this.running?.abort()}>Stop the download</button>`;
    const button = (format: Format, label: string): unknown => html`<button aria-label="Download ${label}" @click=${() => this.#save(format)}>↓ ${label}</button>`;
    return html`${this.error ? html`<span role="alert">${prose(this.error.message)}</span>` : nothing} ${button("csv", "CSV")} ${button("ndjson", "NDJSON")}`;
  }

  async #save(format: Format): Promise<void> {
    if (!this.outcome) return;
    const { signal } = (this.running = new AbortController());
    [this.rows, this.error] = [0, undefined];
    try {
      const blob = await file(this.outcome, format, signal, (rows) => (this.rows = rows));
      const href = URL.createObjectURL(new Blob([blob], { type: format === "csv" ? "text/csv" : "application/x-ndjson" }));
      Object.assign(document.createElement("a"), { href, download: `${downloadName(this.name, this.zone)}.${format}` }).click();
      // The browser has taken the blob by then, and nothing says when it has.
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch (thrown) {
      if (!signal.aborted) this.error = KerfError.from(thrown);
    } finally {
      this.running = undefined;
    }
  }
}
