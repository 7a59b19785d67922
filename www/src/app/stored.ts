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

export function recall(name: "token" | "theme" | "history" | "files"): string | undefined {
  return attempt(() => sessionStorage.getItem(`kerf.${name}`) ?? localStorage.getItem(`kerf.${name}`)) ?? undefined;
}

/** With no value, forgets. One that does not `last` goes with the tab. */
export function remember(name: Parameters<typeof recall>[0], value?: string, lasts = true): void {
  attempt(() => {
    for (const storage of [sessionStorage, localStorage]) storage.removeItem(`kerf.${name}`);
    if (value !== undefined) (lasts ? localStorage : sessionStorage).setItem(`kerf.${name}`, value);
  });
}

function recallList(name: "history" | "files"): string[] {
  return attempt(() => (JSON.parse(recall(name) ?? "[]") as unknown[]).map(String)) ?? [];
}

/** The newest first. */
export function recentQueries(): string[] {
  return recallList("history");
}

export function addRecentQuery(query: string): void {
  if (query.trim()) remember("history", JSON.stringify([...new Set([query, ...recentQueries()])].slice(0, HISTORY_QUERIES)));
}

/** Those that this tab's addresses may hold, from before a reload too. */
export function fileSetNames(): string[] {
  return recallList("files");
}

export function addFileSetName(name: string): void {
  remember("files", JSON.stringify([...fileSetNames(), name]), false);
}
