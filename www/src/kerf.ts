// The package: `open()`, and the <kerf-search> element.

import type { KerfSearchElement } from "./api/types.ts";
import { SearchElement } from "./widget/element.ts";

export { KerfError } from "./api/error.ts";
export { forget, keptNames } from "./api/kept.ts";
export { open } from "./api/open.ts";
export type * from "./api/types.ts";

customElements.define("kerf-search", SearchElement);

declare global {
  interface HTMLElementTagNameMap {
    "kerf-search": KerfSearchElement;
  }
}
