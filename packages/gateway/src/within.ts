/** Waits for `work`, but no longer than `seconds`, and says whether it settled. */
export async function within(seconds: number, work: Promise<unknown>): Promise<boolean> {
  const done = () => true;
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, seconds * 1000, false);
  });
  try {
    return await Promise.race([work.then(done, done), late]);
  } finally {
    clearTimeout(timer);
  }
}
