// How the open files were read, and the offer to keep them.

import { html, nothing, type TemplateResult } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { KerfError } from "../api/error.ts";
import { keptNames } from "../api/kept.ts";
import { size } from "../api/size.ts";
import type { FileLogs } from "../api/types.ts";
import { counted } from "../parts/format.ts";
import { Part } from "../parts/part.ts";
import { prose } from "../parts/text.ts";
import { freeName } from "./names.ts";

/** Make one for each `logs`. It tells `kept` with their name, which nobody hears once other logs have replaced it. */
@customElement("kerf-report")
export class Report extends Part {
  @property({ attribute: false }) logs!: FileLogs;
  /** What to keep them as. Undefined if they are kept. */
  @property({ attribute: false }) name?: string;
  @state() private keeping?: true | KerfError;

  protected override render(): TemplateResult {
    const { logs: { report }, name, keeping } = this;
    if (report.accepted === 0) return html`<p class="notice">Read ${size(report.raw_bytes)}, and found no events.</p>`;
    const assumed = Object.keys(report.zones).filter((zone) => zone !== "own");
    const zones = assumed.length > 0 ? `, taking times with no zone as ${assumed.join(", ")}` : "";
    return html`<div class="notice report">
        <p>Read ${counted(report.accepted, "event")} (${size(report.raw_bytes)}) as ${Object.keys(report.formats).join(", ")}${zones}.</p>
        ${name === undefined ? nothing : html`<button ?disabled=${keeping === true} @click=${() => this.#keep(name)}>Keep on this device</button>`}
      </div>
      ${keeping instanceof KerfError ? html`<p class="problem" role="alert">${prose(keeping.message)}</p>` : nothing}`;
  }

  async #keep(wanted: string): Promise<void> {
    this.keeping = true;
    try {
      const name = freeName(wanted, await keptNames());
      await this.logs.keep(name);
      this.tell("kept", name);
    } catch (thrown) {
      this.keeping = KerfError.from(thrown);
    }
  }
}
