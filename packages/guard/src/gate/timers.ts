/** Runs `task` later without keeping a Node process alive for it. Gives a way to call it off. */
export function inBackground(seconds: number, task: () => void): () => void {
  const timer = setTimeout(task, seconds * 1000);
  timer.unref?.();
  return () => clearTimeout(timer);
}

/** Resolves with true after `seconds`, or with false as soon as the signal aborts. */
export function pause(seconds: number, signal: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve(false);
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener('abort', end);
      resolve(!signal.aborted);
    };
    const timer = setTimeout(end, seconds * 1000);
    signal.addEventListener('abort', end);
  });
}
