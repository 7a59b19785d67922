// Keys that work wherever the focus is, in the widget and the app.

import { stepOf } from "./events.ts";

/** The element that has the focus, inside any shadow root. */
export function targetOf(event: Event): HTMLElement | undefined {
  const [target] = event.composedPath();
  return target instanceof HTMLElement ? target : undefined;
}

export function isTyping(event: KeyboardEvent): boolean {
  const target = targetOf(event);
  return target !== undefined && (target.isContentEditable || target.matches("input:not([type=file], [type=checkbox]), select, textarea"));
}

/** Takes a key that moves among events to the list under `root`, if there is one. */
export function steerToList(event: KeyboardEvent, root: ParentNode): void {
  if (!event.defaultPrevented && !isTyping(event) && stepOf(event) !== undefined) root.querySelector("kerf-events")?.step(event);
}
