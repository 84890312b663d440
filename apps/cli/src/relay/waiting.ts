const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** The next signal to stop. From now on no such signal ends the process, so that the ledger gets closed. */
export function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    for (const signal of STOP_SIGNALS) process.on(signal, resolve);
  });
}

/** How long a client that has gone may leave its last replies unread. */
const SECONDS_TO_FLUSH = 1;

const unfinished = new Set<Promise<unknown>>();

/** Has {@link exitSoon} wait for `work`, which must have a time limit of its own. */
export function beforeExit<Result>(work: Promise<Result>): Promise<Result> {
  unfinished.add(work);
  return work.finally(() => unfinished.delete(work));
}

/** A write to a full pipe would otherwise keep the process alive for good. */
export function exitSoon(): void {
  setTimeout(
    () => Promise.allSettled(unfinished).then(() => process.exit()),
    SECONDS_TO_FLUSH * 1000,
  ).unref();
}
