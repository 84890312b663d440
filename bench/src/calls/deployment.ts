import { ReplayVerifier } from '@actect/jep-ledger/node';
import { importPrivateKey } from '@actect/mcp-bind';
import { startWorker, type Worker } from '../worker.js';
import type { client } from './client.js';
import type { Parties } from './parties.js';
import type { Setup, Storage, server } from './server.js';

/** The compiler needs some thousands of calls. */
export const WARM_UP_CALLS = 4000;

export interface DeploymentOptions {
  setup: Setup;
  /** Without it, the client signs nothing and the server checks nothing. */
  guard?: { parties: Parties; storage: Storage };
  replicas?: number;
  serverFlags?: string[];
}

/** Microseconds for each call: on the clock, and on each side's processor. */
export interface CallCost {
  time: number;
  clientCpu: number;
  serverCpu: number;
}

/** A client with 16 callers and its servers, each in a process of its own. */
export class Deployment {
  readonly client = startWorker<typeof client>(new URL('client.js', import.meta.url));
  readonly servers: Worker<typeof server>[];
  urls: string[] = [];

  private constructor({ replicas = 1, serverFlags }: DeploymentOptions) {
    const module = new URL('server.js', import.meta.url);
    this.servers = Array.from({ length: replicas }, () => startWorker(module, serverFlags));
  }

  static async start(options: DeploymentOptions): Promise<Deployment> {
    const { setup, guard } = options;
    const deployment = new Deployment(options);
    const urls = await Promise.all(deployment.servers.map((each) => each.ask('listen', { setup, guard })));
    await deployment.client.ask('connect', { setup, urls, parties: guard?.parties });
    return Object.assign(deployment, { urls });
  }

  get server(): Worker<typeof server> {
    return this.servers[0] as Worker<typeof server>;
  }

  async warmUp(): Promise<void> {
    await this.call(WARM_UP_CALLS);
  }

  async call(count: number): Promise<CallCost> {
    const before = await this.#serverCpu();
    const { time, cpu } = await this.client.ask('call', count);
    return { time, clientCpu: cpu, serverCpu: ((await this.#serverCpu()) - before) / count };
  }

  /** Seals the ledger, and ends the processes. */
  async stop(): Promise<void> {
    await this.client.stop();
    for (const each of this.servers) {
      await each.ask('close');
      await each.stop();
    }
  }

  async #serverCpu(): Promise<number> {
    const times = await Promise.all(this.servers.map((each) => each.ask('cpuTime')));
    return times.reduce((sum, time) => sum + time);
  }
}

/** Throws unless the ledger is intact, sealed to its end, and holds at least this many finished calls. */
export async function assertLedgerHolds(
  source: ConstructorParameters<typeof ReplayVerifier>[0],
  { logKey }: Parties,
  calls: number,
): Promise<void> {
  const keys = [(await importPrivateKey(logKey)).publicKey];
  const { verified, sealed, size, openCalls } = await new ReplayVerifier(source, { keys }).verify();
  if (verified && sealed?.size === size && size >= 3 * calls && openCalls === 0) return;
  throw new Error(
    `the ledger does not bear out ${calls} calls: ${JSON.stringify({ verified, size, openCalls })}`,
  );
}
