import { html, nothing, type TemplateResult } from "lit";
import { size } from "../api/size.ts";
import type { Progress } from "../api/types.ts";
import { counted, duration, percent } from "./format.ts";
import type { Outcome } from "./runner.ts";

/** What a search found, and what that cost. */
export function status({ answer, millis = 0, error, partial, progress }: Outcome): unknown {
  if (partial && progress) return html`<strong>Partial result</strong> <span class="muted">· ${percent(progress.done, progress.total)} searched…</span>`;
  if (!answer) return error === "cancelled" ? "Cancelled." : error ? "The search failed." : "Searching…";
  const { rows, columns, cursor, stats } = answer;
  const { blocks, blocks_pruned_by_time: byTime, blocks_pruned_by_bloom: byBloom } = stats;
  const byOthers = stats.blocks_pruned - byTime - byBloom;
  const pruned = `${percent(byTime, blocks)} by time, ${percent(byBloom, blocks)} by bloom filters${byOthers > 0 ? `, ${percent(byOthers, blocks)} by summaries` : ""}`;
  // Reads take in the catalog and may repeat, so they can come to more than the segments hold.
  const read = `${size(stats.bytes_read)}${stats.bytes_read < stats.stored_bytes ? ` of ${size(stats.stored_bytes)}` : ""}`;
  return html`<strong>${cursor === null ? "" : "Newest "}${counted(rows.length, columns ? "row" : "event")}</strong> in ${duration(millis)}
    ${blocks > 0 ? html`<span class="muted">· read ${read} · pruned ${pruned}</span>` : nothing}`;
}

export function progressBar(label: string, progress?: Progress): TemplateResult {
  return html`<progress aria-label=${label} value=${progress?.total ? progress.done / progress.total : nothing}></progress>`;
}
