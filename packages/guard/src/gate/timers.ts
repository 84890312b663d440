/** Runs `task` later without keeping a Node process alive for it. Gives a way to call it off. */
export function inBackground(seconds: number, task: () => void): () => void {
  const timer = setTimeout(task, seconds * 1000);
  timer.unref?.();
  return () => clearTimeout(timer);
}
