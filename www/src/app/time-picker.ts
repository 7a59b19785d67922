// The time range, and the zone in which times are shown and typed.

import { TZDate } from "@date-fns/tz";
import { html, nothing, type PropertyValues, type TemplateResult } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { guard } from "lit/directives/guard.js";
import { clock } from "../parts/format.ts";
import { Part, valueOf } from "../parts/part.ts";
import { ageOf, CUSTOM, rangeList } from "../parts/ranges.ts";
import { localZone } from "../parts/zone.ts";

const ZONES = ["UTC", localZone, ...Intl.supportedValuesOf("timeZone")];
const MILLIS = /^-?\d+$/;

/** The instant at which clocks in the zone showed `2026-03-04T05:06:07.8`. */
function instant(typed: string, zone: string): number {
  const [whole = "", fraction = ""] = typed.split(".");
  const [year = 0, month = 1, day = 1, hour = 0, minute = 0, second = 0] = whole.split(/[-T:]/).map(Number);
  return new TZDate(year, month - 1, day, hour, minute, second, Number(fraction.padEnd(3, "0")), zone).getTime();
}

/** Tells `zoom` with a `start` and an `end`, and `zone` with a name. */
@customElement("kerf-time-picker")
export class TimePicker extends Part {
  @property({ attribute: false }) start?: string;
  @property({ attribute: false }) end?: string;
  @property() zone = "UTC";
  @state() private wantsCustom = false;

  protected override willUpdate(changed: PropertyValues): void {
    if (changed.has("start") || changed.has("end")) this.wantsCustom = false;
  }

  protected override render(): TemplateResult {
    const age = this.wantsCustom ? CUSTOM : ageOf(this);
    const choose = (chosen: string): void => {
      this.wantsCustom = chosen === CUSTOM;
      if (!this.wantsCustom) this.tell("zoom", { start: chosen || undefined });
    };
    const zones = (): TemplateResult[] => [...new Set([...ZONES, this.zone])].map((zone) => html`<option .selected=${zone === this.zone}>${zone}</option>`);
    return html`${rangeList(age, "Custom range", choose)}
      <select class="zone" aria-label="Time zone" @change=${(event: Event) => this.tell("zone", valueOf(event))}>${guard([this.zone], zones)}</select>
      ${age === CUSTOM ? this.#custom() : nothing}`;
  }

  #custom(): TemplateResult {
    const shown = (bound = ""): string => (MILLIS.test(bound) ? clock(Number(bound), this.zone).replace(/\.000$/, "") : "");
    // A link may have a bound in another form, such as an age. It stays until it is typed over.
    const input = (label: string, name: string, bound?: string): TemplateResult =>
      html`<label>${label} ${bound && !MILLIS.test(bound) ? html`<code>${bound}</code>` : nothing} <input type="datetime-local" step="any" name=${name} .value=${shown(bound)} /></label>`;
    const apply = (event: SubmitEvent): void => {
      event.preventDefault();
      const bound = (name: string, old?: string): string | undefined => {
        const typed = this.querySelector<HTMLInputElement>(`[name=${name}]`)?.value ?? "";
        // An hour that a change of clocks repeats has two instants, so one that was not touched is kept.
        const isUntouched = typed === shown(old) || Date.parse(`${typed}Z`) === Date.parse(`${shown(old)}Z`);
        return isUntouched ? old : typed ? String(instant(typed, this.zone)) : undefined;
      };
      this.tell("zoom", { start: bound("start", this.start), end: bound("end", this.end) });
    };
    return html`<form class="custom" @submit=${apply}>${input("From", "start", this.start)} ${input("To", "end", this.end)}<button>Apply</button></form>`;
  }
}
