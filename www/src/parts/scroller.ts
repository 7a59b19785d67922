import { type VirtualItem, VirtualizerController } from "@tanstack/lit-virtual";
import { property } from "lit/decorators.js";
import type { PropertyValues } from "lit";
import type { Answer } from "../api/types.ts";
import { Part } from "./part.ts";

/** The next page is asked for this many rows before the end. */
const ROWS_AHEAD = 100;

/** Rows of which only those in sight are in the document. It tells `more` when the last ones come near. */
export abstract class Scroller extends Part {
  @property({ attribute: false }) answer!: Answer;
  @property() zone = "UTC";
  /** Whether a click on a value changes the query. */
  @property({ type: Boolean }) isInteractive = false;

  protected abstract readonly rowPixels: number;

  readonly #controller = new VirtualizerController<HTMLElement, Element>(this, {
    getScrollElement: () => this.querySelector(".scroller"),
    count: 0,
    estimateSize: () => this.rowPixels,
    overscan: 5,
    useAnimationFrameWithResizeObserver: true,
  });

  protected readonly virtualizer = this.#controller.getVirtualizer();

  protected override willUpdate(changed: PropertyValues): void {
    if (changed.has("answer")) this.#controller.setOptions({ count: this.answer.rows.length });
  }

  protected override updated(): void {
    const last = this.virtualizer.getVirtualItems().at(-1);
    if (this.answer.cursor !== null && (last ? last.index : -ROWS_AHEAD) + ROWS_AHEAD >= this.answer.rows.length) this.tell("more");
  }

  /** The rows in sight, and the pixels above and below them. */
  protected window(): { items: VirtualItem[]; above: number; below: number } {
    const items = this.virtualizer.getVirtualItems();
    return { items, above: items[0]?.start ?? 0, below: this.virtualizer.getTotalSize() - (items.at(-1)?.end ?? 0) };
  }
}
