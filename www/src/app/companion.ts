import type { PropertyValues } from "lit";
import { property } from "lit/decorators.js";
import { KerfError } from "../api/error.ts";
import type { Answer } from "../api/types.ts";
import { Part } from "../parts/part.ts";
import type { Outcome } from "../parts/runner.ts";
import { eventsOf } from "./language.ts";

/** The search that a companion describes. It is made once that has answered, so that it is not held up. */
export type Subject = Outcome["request"] & { snapshot?: string; now?: number };

/** An element that runs searches of its own over the events of the main one. */
export abstract class Companion extends Part {
  @property({ attribute: false }) subject?: Subject;
  #running = new AbortController();

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#running.abort();
  }

  protected override willUpdate(changed: PropertyValues): void {
    if (!changed.has("subject") && !changed.has("zone")) return;
    this.#running.abort();
    this.#running = new AbortController();
    this.begin();
  }

  /** Fails the searches that are running. */
  cancel(): void {
    this.#running.abort(new KerfError("cancelled", "Cancelled."));
    this.#running = new AbortController();
  }

  /** Called for each new subject, or none. */
  protected abstract begin(): void;

  /** The answer of a step added to the subject's events. It never settles if the subject changes first. */
  protected async ask(step: string | Promise<string>): Promise<Answer> {
    const [{ signal }, subject] = [this.#running, this.subject];
    const never = new Promise<never>(() => undefined);
    if (!subject) return never;
    const { logs, query, range, snapshot, now } = subject;
    try {
      return await logs.search(`${await eventsOf(query)} | ${await step}`, { ...range, snapshot, now, signal });
    } catch (error) {
      if (signal.aborted && !(signal.reason instanceof KerfError)) return never;
      throw error;
    }
  }
}
