// Waits that an AbortSignal can end.

/** Resolves after a time, or as soon as the signal aborts. @param {number} ms @param {AbortSignal} [signal] @returns {Promise<void>} */
export function pause(ms, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", end);
  });
}

/**
 * Returns what a promise gives, and calls onAbort if the signal aborts before that.
 * @template T
 * @param {Promise<T>} promise @param {AbortSignal | undefined} signal @param {() => void} onAbort
 */
export async function watching(promise, signal, onAbort) {
  if (signal?.aborted) onAbort();
  signal?.addEventListener("abort", onAbort);
  try {
    return await promise;
  } finally {
    signal?.removeEventListener("abort", onAbort);
  }
}

/**
 * Returns what a promise gives, unless the signal aborts first.
 * @template T
 * @param {Promise<T>} promise @param {AbortSignal} [signal] @returns {Promise<T>}
 */
export const unlessAborted = (promise, signal) => new Promise((resolve, reject) => watching(promise, signal, () => reject(signal?.reason)).then(resolve, reject));
