// The client that MCP's conformance suite tests: `actect guard --upstream URL`, and `actect login` whenever a call
// says that it is needed. It stands in for the host, the person and the browser.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const MAX_LOGINS = 2;
const url = process.argv[2];
const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}');
const folder = resolve(mkdtempSync('client-'));
const actect = (...args) => [
  fileURLToPath(new URL('../bin/actect.js', import.meta.url)),
  '--home',
  join(folder, 'home'),
  ...args,
];

function loginFlags() {
  const inFile = (flag, text) => {
    if (text !== undefined) writeFileSync(join(folder, flag), text);
    return text === undefined ? [] : [flag, join(folder, flag)];
  };
  const id = scenario.endsWith('cimd')
    ? 'https://conformance-test.local/client-metadata.json'
    : context.client_id;
  return [
    ...(id ? ['--client-id', id] : []),
    ...(scenario.includes('client-credentials') ? ['--client-credentials'] : []),
    ...inFile('--client-secret-file', context.client_secret),
    ...inFile('--client-key', context.private_key_pem),
  ];
}

async function logIn() {
  const login = spawn(process.execPath, actect('login', url, '--no-open', ...loginFlags()), {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  createInterface(login.stdout).once('line', (line) => line.startsWith('http') && fetch(line));
  const [status] = await once(login, 'close');
  if (status !== 0) throw new Error('the login failed');
}

const mandate = join(folder, 'm.act');
execFileSync(process.execPath, actect('init'));
execFileSync(process.execPath, actect('grant', '--to', 'agent', '--allow', 'test-tool', '--out', mandate));
const client = new Client({ name: 'host', version: '1' });
const args = actect('guard', '--mandate', mandate, '--upstream', url);
await client.connect(new StdioClientTransport({ command: process.execPath, args }));
try {
  for (let logins = 0; ; logins++) {
    const outcome = await client
      .listTools()
      .then(() => client.callTool({ name: 'test-tool', arguments: {} }))
      .then(JSON.stringify, (error) => error.message);
    if (!outcome.includes('actect login') || logins === MAX_LOGINS) break;
    await logIn();
  }
} finally {
  await client.close();
}
