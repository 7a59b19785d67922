// The search, as the address holds it. It is all in the fragment, which no server is sent.

import type { ReactiveControllerHost } from "lit";

/** The keys that name a source. Files cannot be in a link, so `files` only says that some were open. */
export const SOURCES = ["repository", "src", "kept", "files"] as const;
const KEYS = [...SOURCES, "q", "start", "end", "zone", "view"] as const;

export type State = Partial<Record<(typeof KEYS)[number], string>>;

export class Address {
  state: State = {};
  readonly #host: ReactiveControllerHost;
  readonly #onChange: (earlier: State, token?: string) => void;

  /** `onChange` is given a `token` that a link has brought, which by then has left the address. */
  constructor(host: ReactiveControllerHost, onChange: (earlier: State, token?: string) => void) {
    this.#host = host;
    this.#onChange = onChange;
    addEventListener("popstate", () => this.read());
  }

  read(): void {
    const [earlier, fragment] = [this.state, new URLSearchParams(location.hash.slice(1))];
    this.state = Object.fromEntries(KEYS.flatMap((key) => fragment.getAll(key).map((value) => [key, value])));
    if (fragment.has("token")) history.replaceState(null, "", href(this.state));
    this.#host.requestUpdate();
    this.#onChange(earlier, fragment.get("token") ?? undefined);
  }

  /** Changes some keys, in a new step of the history unless it `replaces` this one. Returns whether any has changed. */
  go(changes: State, replaces = false): boolean {
    const next = href({ ...this.state, ...changes });
    if (next === href(this.state)) return false;
    history[replaces ? "replaceState" : "pushState"](null, "", next);
    this.read();
    return true;
  }
}

/** The name of the logs that it is a search of. */
export function sourceName(state: State): string | undefined {
  return SOURCES.map((key) => state[key]).find((name) => name !== undefined);
}

function href(state: State): string {
  const pairs = KEYS.flatMap((key) => (state[key] === undefined ? [] : [[key, state[key]]]));
  return `${location.pathname}#${new URLSearchParams(pairs).toString()}`;
}

/** The changes that put this source in place of any other, over all time. */
export function switchTo(source: State): State {
  return { ...Object.fromEntries(SOURCES.map((key) => [key, undefined])), start: undefined, end: undefined, ...source };
}
