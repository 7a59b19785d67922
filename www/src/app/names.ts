// Names for sets of files and for downloads.

import { clock } from "../parts/format.ts";

/** Many files are called `app.log`, and one must not stand for another. */
export function freeName(name: string, taken: string[], number = 1): string {
  const numbered = number > 1 ? `${name} (${number})` : name;
  return taken.includes(numbered) ? freeName(name, taken, number + 1) : numbered;
}

export function nameOfFiles(files: File[]): string {
  return `${files[0]?.name ?? "no files"}${files.length > 1 ? ` and ${files.length - 1} more` : ""}`;
}

/** As `web-20260304-050607`: what was searched, and the present time. */
export function downloadName(logs: string, zone: string): string {
  const stem = (logs.match(/[\p{L}\p{N}_]+/gu) ?? ["kerf"]).join("-").slice(-60);
  return `${stem}-${clock(Date.now(), zone).slice(0, 19).replace(/[-:]/g, "").replace("T", "-")}`;
}
