// One call at a time through `actect guard`, from its first call on, against other ways to the same stdio server.
import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport, type StdioServerParameters } from '@modelcontextprotocol/sdk/client/stdio.js';
import { CALL, SERVER_INFO } from '../calls/tool.js';
import { vaaraProxy } from '../gateway/vaara.js';
import {
  inTemporaryFolder,
  interleave,
  quantile,
  type Row,
  ratio,
  type Suite,
  summarize,
} from '../harness.js';

const nodeArgs = (script: string) => [
  ...process.execArgv,
  '--no-warnings',
  fileURLToPath(new URL(script, import.meta.url)),
];
const ACTECT = nodeArgs('../../../apps/cli/bin/actect.js');
const LEAST_GATEWAY = nodeArgs('../gateway/least-gateway.js');
const SERVER = nodeArgs('../gateway/stdio-server.js');
const SERVER_COMMAND = [process.execPath, ...SERVER];

const node = (...args: string[]): StdioServerParameters => ({ command: process.execPath, args });

const CALLS_PER_SESSION = 200;
const CALLS_PER_TURN = 20;

const max_calls = 1_000_000;
const VERSION_1 = { version: 1, tools: { [CALL.name]: { max_calls } } };
const VERSION_2 = {
  version: 2,
  tools: {
    [CALL.name]: {
      max_calls,
      args: {
        query: { pattern: '[\\w .-]+', max_length: 80 },
        limit: { range: { max: 50 }, optional: true },
      },
      marks: ['private'],
      ask_after: ['private', 'untrusted'],
    },
    fetch: { marks: ['untrusted'] },
  },
};

/** Makes a home with a mandate for this policy. */
async function createHome(folder: string, policy: object, ...grantFlags: string[]) {
  const args = [...ACTECT, '--home', folder];
  const actect = (...words: string[]) => promisify(execFile)(process.execPath, [...args, ...words]);
  const [policyFile, mandate] = [`${folder}.json`, `${folder}.act`];
  await Promise.all([actect('init'), writeFile(policyFile, JSON.stringify(policy))]);
  await actect('grant', '--to', 'agent', '--policy', policyFile, '--out', mandate, ...grantFlags);
  const guard = node(...args, 'guard', '--mandate', mandate, '--', ...SERVER_COMMAND);
  return { guard, verify: () => actect('verify') };
}

/** Starts a command, greets it and lists its tools, as a host does. */
async function connect(command: StdioServerParameters) {
  const client = new Client(SERVER_INFO);
  await client.connect(new StdioClientTransport(command));
  await client.listTools();
  const times: number[] = [];
  async function turn(): Promise<void> {
    for (let call = 0; call < CALLS_PER_TURN; call++) {
      const start = performance.now();
      const result = await client.callTool(CALL);
      times.push((performance.now() - start) * 1000);
      if (result.isError) throw new Error(JSON.stringify(result.content));
    }
  }
  return { client, times, turn };
}

/** Starts every contender anew, and gives the microseconds of each of its calls, the very first included. */
async function runSession(
  commands: Record<string, StdioServerParameters>,
): Promise<Record<string, number[]>> {
  const hosts = await Promise.all(
    Object.entries(commands).map(async ([name, command]) => ({ name, ...(await connect(command)) })),
  );
  try {
    // A host keeps its own times, so the round that `interleave` takes for a warm-up counts too.
    const turns = Object.fromEntries(hosts.map(({ name, turn }) => [name, turn]));
    await interleave(turns, CALLS_PER_SESSION / CALLS_PER_TURN - 1);
  } finally {
    await Promise.all(hosts.map(({ client }) => client.close()));
  }
  return Object.fromEntries(hosts.map(({ name, times }) => [name, times]));
}

async function run(folder: string, quick: boolean): Promise<Row[]> {
  const [plain, strict, vaara] = await Promise.all([
    createHome(join(folder, 'plain'), VERSION_1),
    createHome(join(folder, 'strict'), VERSION_2, '--pin', '--', ...SERVER_COMMAND),
    vaaraProxy(join(folder, 'vaara'), SERVER_COMMAND),
  ]);
  const commands = {
    direct: node(...SERVER),
    least: node(...LEAST_GATEWAY, join(folder, 'least'), ...SERVER_COMMAND),
    guarded: plain.guard,
    strict: strict.guard,
    ...(vaara && { vaara: vaara.proxy }),
  };
  const sessions: Record<string, number[]>[] = [];
  while (sessions.length < (quick ? 3 : 11)) sessions.push(await runSession(commands));
  await Promise.all([
    plain.verify(),
    strict.verify(),
    vaara?.assertSigned(sessions.length * CALLS_PER_SESSION),
  ]);

  const at = (name: keyof typeof commands, fraction = 0.5) =>
    sessions.map((times) => quantile(times[name] ?? [], fraction));
  const added = (fraction: number) =>
    at('guarded', fraction).map((time, session) => time - (at('direct', fraction)[session] as number));
  const work = 'One call through `actect guard`';
  const time = (measure: string, samples: number[]): Row => ({
    work,
    measure,
    figure: summarize(samples),
    unit: 'µs',
  });
  const rows: Row[] = [
    time('the direct call', at('direct')),
    time('added to the median', added(0.5)),
    time('added to the 99th percentile', added(0.99)),
    time('the call through a gateway that only signs and flushes', at('least')),
    {
      work,
      measure: 'time ÷ through that gateway',
      figure: ratio(at('guarded'), at('least')),
      unit: '×',
      target: { atMost: 1.6 },
    },
    {
      work,
      measure: 'time with version 2 rules, marks and a pin ÷ without',
      figure: ratio(at('strict'), at('guarded')),
      unit: '×',
      target: { atMost: 1.1 },
    },
  ];
  if (vaara) {
    const figure = ratio(at('vaara'), at('guarded'));
    rows.push({
      work,
      measure: "speed ÷ Vaara's signing proxy",
      figure,
      unit: '×',
      target: { atLeast: 1.5 },
    });
  }
  return rows;
}

export const suite: Suite = { run: ({ quick }) => inTemporaryFolder((folder) => run(folder, quick)) };
