// What the app remembers in this browser.

const HISTORY_QUERIES = 30;

/** A browser may refuse storage, and the app then only forgets. */
function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

export function recall(name: "token" | "theme" | "history"): string | undefined {
  return attempt(() => sessionStorage.getItem(`kerf.${name}`) ?? localStorage.getItem(`kerf.${name}`)) ?? undefined;
}

/** With no value, forgets. One that does not `last` goes with the tab. */
export function remember(name: Parameters<typeof recall>[0], value?: string, lasts = true): void {
  attempt(() => {
    for (const storage of [sessionStorage, localStorage]) storage.removeItem(`kerf.${name}`);
    if (value !== undefined) (lasts ? localStorage : sessionStorage).setItem(`kerf.${name}`, value);
  });
}

/** The newest first. */
export function recentQueries(): string[] {
  return attempt(() => (JSON.parse(recall("history") ?? "[]") as unknown[]).map(String)) ?? [];
}

export function addRecentQuery(query: string): void {
  if (query.trim()) remember("history", JSON.stringify([...new Set([query, ...recentQueries()])].slice(0, HISTORY_QUERIES)));
}
