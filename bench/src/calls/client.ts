// A process that calls a tool through an SDK's client, with or without a signer.
import { CallSigner, importPrivateKey, importTrust } from '@actect/mcp-bind';
import { timeEach } from '../harness.js';
import { cpuTime, memoryInUse, offer } from '../worker.js';
import type { Parties } from './parties.js';
import type { Setup } from './server.js';
import { CALL } from './tool.js';

const INFO = { name: 'bench', version: '1' };
const CALLERS = 16;

type CallTool = () => Promise<Record<string, unknown>>;

async function openClient(setup: Setup, url: URL, signer: CallSigner | undefined): Promise<CallTool> {
  const options = { fetch: signer?.fetchFor(url) };
  if (setup === 'stateless') {
    const { Client, StreamableHTTPClientTransport } = await import('@modelcontextprotocol/client');
    const client = new Client(INFO, { versionNegotiation: { mode: 'auto' } });
    await client.connect(new StreamableHTTPClientTransport(url, options));
    return () => client.callTool(CALL);
  }
  const { Client } = await import('@modelcontextprotocol/sdk/client/index.js');
  const { StreamableHTTPClientTransport } = await import(
    '@modelcontextprotocol/sdk/client/streamableHttp.js'
  );
  const client = new Client(INFO);
  await client.connect(new StreamableHTTPClientTransport(url, options));
  return () => client.callTool(CALL);
}

let signing = false;
let receipts = 0;

async function createSigner({ mandate, agentKey, trust }: Parties): Promise<CallSigner> {
  const { keys } = await importTrust(trust);
  return new CallSigner({
    mandate,
    signer: await importPrivateKey(agentKey),
    keys,
    onReceipt: () => void receipts++,
  });
}

const clients: CallTool[] = [];

export const client = offer({
  /** Opens a session for each caller, spread over the endpoints. */
  async connect({ setup, urls, parties }: { setup: Setup; urls: string[]; parties?: Parties }) {
    signing = parties !== undefined;
    while (clients.length < CALLERS) {
      const url = new URL(urls[clients.length % urls.length] as string);
      clients.push(await openClient(setup, url, parties && (await createSigner(parties))));
    }
  },

  /** Gives the microseconds that a call took, on the clock and on this process's processor. */
  async call(count: number) {
    const idle = [...clients];
    const [receiptsBefore, cpuBefore] = [receipts, cpuTime()];
    const callOnce = async () => {
      const callTool = idle.pop() as CallTool;
      const result = await callTool();
      if (result.isError) throw new Error(JSON.stringify(result.content));
      idle.push(callTool);
    };
    const time = await timeEach(count, callOnce, CALLERS);
    if (signing && receipts - receiptsBefore !== count) throw new Error('a call had no verified receipt');
    return { time, cpu: (cpuTime() - cpuBefore) / count };
  },
  memoryInUse,
});
