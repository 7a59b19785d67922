const UNITS = ["B", "kB", "MB", "GB", "TB"];

/** Bytes, as people say them. */
export function size(bytes: number): string {
  const rounded = Number(bytes.toPrecision(3));
  const power = Math.min(Math.floor(Math.log10(Math.max(rounded, 1)) / 3), UNITS.length - 1);
  return `${Number((rounded / 1000 ** power).toPrecision(3))} ${UNITS[power] ?? ""}`;
}
