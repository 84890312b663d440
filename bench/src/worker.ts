// Runs a module in a process of its own, and calls its functions over IPC.
import { fork } from 'node:child_process';
import { once } from 'node:events';

type Api = Record<string, (input: never) => unknown>;

export interface Worker<Functions extends Api> {
  /** One call at a time. It rejects if the process dies, which is also how it reports an error. */
  ask<Name extends keyof Functions>(
    name: Name,
    ...input: Parameters<Functions[Name]>
  ): Promise<Awaited<ReturnType<Functions[Name]>>>;
  stop(): Promise<void>;
}

/** The worker's side. It ends with its parent. */
export function offer<Functions extends Api>(functions: Functions): Functions {
  process.on('message', async ([name, input]: [string, never]) => {
    process.send?.([await functions[name]?.(input)]);
  });
  process.on('disconnect', () => process.exit());
  return functions;
}

/** A worker inherits this process's flags, so `--cpu-prof` profiles it too. */
export function startWorker<Functions extends Api>(module: URL, flags: string[] = []): Worker<Functions> {
  const child = fork(module, { execArgv: [...process.execArgv, '--expose-gc', '--no-warnings', ...flags] });
  const exited = once(child, 'exit');
  let fail: (error: Error) => void = () => {};
  void exited.then(([code, signal]) => fail(new Error(`${module.pathname} ended with ${signal ?? code}`)));
  return {
    ask: (name, ...input) =>
      new Promise((resolve, reject) => {
        fail = reject;
        child.once('message', ([result]: [never]) => resolve(result));
        child.send([name, ...input], (error) => error && reject(error));
      }),
    async stop() {
      if (child.connected) child.disconnect();
      await exited;
    },
  };
}

/** Microseconds of processor time that this process has used, on all its threads. */
export function cpuTime(): number {
  const { user, system } = process.cpuUsage();
  return user + system;
}

/** Megabytes: what survives a full collection, what the process holds in all, and the most that it has held. */
export function memoryInUse(): { live: number; resident: number; peak: number } {
  // Buffers are freed by finalizers, which the first collection only queues.
  for (let pass = 0; pass < 2; pass++) globalThis.gc?.();
  const { heapUsed, external, rss } = process.memoryUsage();
  return {
    live: (heapUsed + external) / 1e6,
    resident: rss / 1e6,
    peak: (process.resourceUsage().maxRSS * 1024) / 1e6,
  };
}
