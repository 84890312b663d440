// One call at a time through `actect guard`, against the same stdio server called directly.
import { execFile } from 'node:child_process';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { CALL, SERVER_INFO } from '../calls/tool.js';
import { flush, signAndVerifyCall, signReceipt } from '../gateway/bare-work.js';
import {
  inTemporaryFolder,
  interleave,
  quantile,
  type Row,
  ratio,
  type Suite,
  summarize,
} from '../harness.js';

const pathOf = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));
const ACTECT = pathOf('../../../apps/cli/bin/actect.js');
const SERVER = pathOf('../gateway/stdio-server.js');

const CALLS_PER_TURN = 100;

/** Gives the microseconds of each operation in a turn. */
const inTurns = (operation: () => unknown) => async () => {
  const times: number[] = [];
  while (times.length < CALLS_PER_TURN) {
    const start = performance.now();
    await operation();
    times.push((performance.now() - start) * 1000);
  }
  return times;
};

async function connect(args: string[]) {
  const client = new Client(SERVER_INFO);
  const command = process.execPath;
  await client.connect(
    new StdioClientTransport({ command, args: [...process.execArgv, '--no-warnings', ...args] }),
  );
  const call = async () => {
    const result = await client.callTool(CALL);
    if (result.isError) throw new Error(JSON.stringify(result.content));
  };
  return { client, turn: inTurns(call) };
}

async function run(folder: string, quick: boolean): Promise<Row[]> {
  const home = ['--home', join(folder, 'home')];
  const mandate = join(folder, 'mandate');
  const actect = (...args: string[]) => promisify(execFile)(process.execPath, [ACTECT, ...home, ...args]);
  await actect('init');
  await actect('grant', '--to', 'agent', '--allow', CALL.name, '--max-calls', '1000000', '--out', mandate);

  const file = await open(join(folder, 'bare'), 'a');
  const [direct, least, guarded] = await Promise.all([
    connect([SERVER]),
    connect([pathOf('../gateway/least-gateway.js'), join(folder, 'least'), process.execPath, SERVER]),
    connect([ACTECT, ...home, 'guard', '--mandate', mandate, '--', process.execPath, SERVER]),
  ]);
  const servers = { direct: direct.turn, least: least.turn, guarded: guarded.turn };
  await interleave(servers, quick ? 4 : 39);
  const bare = {
    signatures: inTurns(() => [signAndVerifyCall(), signReceipt()]),
    flushes: inTurns(() => {
      flush(file.fd);
      flush(file.fd);
    }),
  };
  const turns = await interleave({ ...servers, ...bare }, quick ? 3 : 51);
  await Promise.all([file, direct.client, least.client, guarded.client].map((each) => each.close()));
  await actect('verify');

  const at = (name: keyof typeof turns, fraction = 0.5) =>
    turns[name].map((times) => quantile(times, fraction));
  const less = (left: number[], right: number[]) =>
    left.map((value, round) => value - (right[round] as number));
  const added = less(at('guarded'), at('direct'));
  const leastAdded = less(at('least'), at('direct'));
  const flushes = at('flushes');
  const bareWork = at('signatures').map((time, round) => time + (flushes[round] as number));
  const work = 'One call through `actect guard`';
  const time = (measure: string, samples: number[]) => ({
    work,
    measure,
    figure: summarize(samples),
    unit: 'µs',
  });
  return [
    time('the direct call', at('direct')),
    time('added to the median', added),
    time('added to the 99th percentile', less(at('guarded', 0.99), at('direct', 0.99))),
    time('of the median: two bare flushes', flushes),
    time('of the median: two bare signatures and a verification', at('signatures')),
    time('of the median: doing those in a process between the two', less(leastAdded, bareWork)),
    time('of the median: checks, SQLite and the ledger', less(added, leastAdded)),
    {
      work,
      measure: 'added median ÷ bare signatures and flushes',
      figure: ratio(added, bareWork),
      unit: '×',
      target: { atMost: 2 },
    },
    {
      work,
      measure: 'the same for a gateway that only signs and flushes',
      figure: ratio(leastAdded, bareWork),
      unit: '×',
    },
  ];
}

export const suite: Suite = { run: ({ quick }) => inTemporaryFolder((folder) => run(folder, quick)) };
