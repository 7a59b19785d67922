const FIRST_MILLIS = 500;
const MOST_MILLIS = 30_000;

/** Spaces out tries that keep failing. The first is not held up. */
export class Backoff {
  #millis = 0;
  #isWaiting = false;

  /** Does nothing if a try is waiting already. */
  schedule(attempt: () => void): void {
    if (this.#isWaiting) return;
    this.#isWaiting = true;
    setTimeout(() => {
      this.#isWaiting = false;
      this.#millis = Math.min(2 * this.#millis || FIRST_MILLIS, MOST_MILLIS);
      attempt();
    }, this.#millis);
  }

  reset(): void {
    this.#millis = 0;
  }
}
