/** Rejects with the signal's reason as soon as it is aborted, whatever becomes of `work`. */
export function untilAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason as Error);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    void work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}
