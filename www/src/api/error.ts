/** A failure of `open()` or of a search. `code` is for programs, and `message` for people. */
export class KerfError extends Error {
  override readonly name: string = "KerfError";
  readonly code: string;
  /** For `bad_query`, the mistake's place, in characters from 1, and how many it covers. */
  declare readonly line?: number;
  declare readonly column?: number;
  declare readonly length?: number;
  /** For a refusal by the cost guard, a time range that would pass, in epoch milliseconds. */
  declare readonly start?: number;
  declare readonly end?: number;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }

  /** The engine's `{ code, message, ... }`, or anything else that was thrown. */
  static from(thrown: unknown): KerfError {
    if (thrown instanceof KerfError) return thrown;
    if (!isFault(thrown)) return new KerfError("internal", thrown instanceof Error ? thrown.message : String(thrown));
    // A bad option's place is in JSON that the caller never saw.
    const message = thrown.code === "bad_request" ? thrown.message.replace(/ at line 1 column \d+(?=\.?$)/, "") : thrown.message;
    return Object.assign(new KerfError(thrown.code, message), thrown, { message });
  }
}

/** Whether this is an error as the engine words it. */
export function isFault(thrown: unknown): thrown is { code: string; message: string } {
  return typeof thrown === "object" && thrown !== null && "code" in thrown && typeof thrown.code === "string" && "message" in thrown;
}
