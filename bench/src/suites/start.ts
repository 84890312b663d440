// From the start of `actect guard --server` to the reply to `initialize`, against a bare relay before the same server.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { CALL, SERVER_INFO } from '../calls/tool.js';
import { inTemporaryFolder, interleave, type Row, ratio, type Suite, summarize } from '../harness.js';

const pathOf = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));
const ACTECT = pathOf('../../../apps/cli/bin/actect.js');
const RELAY = pathOf('../gateway/bare-relay.js');
const SDK_SERVER = [process.execPath, pathOf('../gateway/stdio-server.js')];
const LEAST_SERVER = [process.execPath, pathOf('../gateway/least-server.js')];

const INITIALIZE = JSON.stringify({
  jsonrpc: '2.0',
  id: 1,
  method: 'initialize',
  params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: SERVER_INFO },
});

/** A host passes on few variables. Some of the others, such as NODE_EXTRA_CA_CERTS, slow every start of Node. */
const env = { PATH: process.env.PATH };

/** Milliseconds until the server's reply. The process has ended before the next one starts. */
async function timeStart(args: string[]): Promise<number> {
  const start = performance.now();
  const child = spawn(process.execPath, args, { env, stdio: ['pipe', 'pipe', 'inherit'] });
  const closed = once(child, 'close');
  child.stdin.write(`${INITIALIZE}\n`);
  const { value: reply = '{}' } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  const time = performance.now() - start;
  child.stdin.end();
  await closed;
  // Under a mandate that it cannot use, the guard answers in the server's place.
  if ([undefined, 'actect'].includes(JSON.parse(reply).result?.serverInfo.name))
    throw new Error(`the server did not answer: ${reply}`);
  return time;
}

async function run(folder: string, quick: boolean): Promise<Row[]> {
  const command = [ACTECT, '--home', folder];
  const actect = (...args: string[]) => promisify(execFile)(process.execPath, [...command, ...args]);
  const policy = { version: 2, tools: { [CALL.name]: {} } };
  const servers = { sdk: { command: SDK_SERVER, policy }, least: { command: LEAST_SERVER, policy } };
  await actect('init');
  await writeFile(join(folder, 'actect.yaml'), JSON.stringify({ version: 1, servers }));
  await actect('apply', '--yes');

  async function compare(work: string, name: keyof typeof servers, target?: Row['target']): Promise<Row[]> {
    const { bare, guarded } = await interleave(
      {
        bare: () => timeStart([RELAY, ...servers[name].command]),
        guarded: () => timeStart([...command, 'guard', '--server', name]),
      },
      quick ? 5 : 31,
    );
    return [
      { work, measure: 'behind a bare relay', figure: summarize(bare), unit: 'ms' },
      { work, measure: 'behind the guard', figure: summarize(guarded), unit: 'ms' },
      { work, measure: 'guard ÷ bare relay', figure: ratio(guarded, bare), unit: '×', target },
    ];
  }
  const rows = [
    ...(await compare('Start an SDK server', 'sdk', { atMost: 2 })),
    ...(await compare('Start a server that loads nothing', 'least')),
  ];
  await actect('verify');
  return rows;
}

export const suite: Suite = {
  run: ({ quick }) => inTemporaryFolder((folder) => run(join(folder, 'home'), quick)),
};
