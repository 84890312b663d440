// Runs the recipes of docs/frameworks.md from the page's own text. Only the port is changed.
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { root } from '../../scripts/workspace.js';
import { freePort, newProject, readPage } from './project.js';

const { folder, run, write, serving } = await newProject();
const port = await freePort();
const page = (await readPage('frameworks.md')).replaceAll('3000', port);

/** Each block of TypeScript or YAML names its file in its first line. */
const files = new Map(
  [...page.matchAll(/^```(?:ts|yaml)\n((?:\/\/|#) (\S+)\n.*?)^```$/gms)].map(([, text, name]) => [
    name,
    text,
  ]),
);
const commands = [...page.matchAll(/^actect .*/gm)].map(([line]) => line.split(' '));
const command = (verb) => commands.find(([, own]) => own === verb);

const SERVERS = [
  ['express.ts', ['node', 'express.js'], 'Hello, agent'],
  ['express-app.ts', ['node', 'express-app.js'], 'Hello, agent'],
  ['hono.ts', ['node', 'hono.js'], 'Hello, agent'],
  ['fastify.ts', ['node', 'fastify.js'], 'Hello, agent'],
  ['fastmcp.ts', command('serve'), 'Hello'],
  ['fastmcp-edge.ts', ['node', 'fastmcp-edge.js'], 'Hello'],
];
const CLIENTS = ['langchain.ts', 'ai-sdk.ts', 'openai-agents.ts'];
const NEXT = ['app/mcp/route.ts', 'next.config.ts'];
const REVISIONS = ['legacy', 'auto'];

const withoutHomeId = (text) => text.replace(/(?<=Hello, agent)@\w+/, '');
const grant = () => run(...command('grant'));

/** A client of each revision of MCP is greeted once under a new mandate, and then refused. */
async function expectGreetings(greeting, ...stdioCommand) {
  for (const revision of REVISIONS) {
    await grant();
    const printed = await run('node', 'programs/client.js', revision, ...stdioCommand);
    expect(withoutHomeId(printed)).toBe(`${greeting}\nMCP_BUDGET_SPENT`);
  }
}

async function expectStrangerRefused(headers) {
  const response = await fetch(`http://127.0.0.1:${port}/mcp`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"greet"}}',
  });
  expect([response.status, await response.text()]).toEqual([
    403,
    expect.stringContaining('MCP_NOT_AUTHENTICATED'),
  ]);
}

let typeErrors;
beforeAll(async () => {
  for (const [name, text] of files) await write(NEXT.includes(name) ? `next/${name}` : name, text);
  await cp(join(import.meta.dirname, 'programs'), join(folder, 'programs'), { recursive: true });
  const sources = [...files.keys()].filter((name) => name.endsWith('.ts') && !NEXT.includes(name));
  const options = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
  const tsc = join(root, 'node_modules/.bin/tsc');
  typeErrors = await run(tsc, ...options, ...sources, 'programs/types.ts').catch(({ message }) => message);
  await run(...command('init'));
  await grant();
});

test('the tests here cover every block of the page', () => {
  const shared = ['policy.yaml', 'tools.ts', 'signed.ts', 'stdio.ts'];
  const covered = [...shared, ...SERVERS.map(([file]) => file), ...CLIENTS, ...NEXT];
  expect([...files.keys()].sort()).toEqual(covered.sort());
  expect(page.match(/^```(?!sh$)\w+$/gm)).toHaveLength(files.size);
  expect(commands.map(([, verb]) => verb)).toEqual(['init', 'grant', 'guard', 'serve']);
});

test('the recipes compile, and so do the handlers of other frameworks', () => {
  expect(typeErrors).toBe('');
});

test.each(SERVERS)('%s', (_file, start, greeting) =>
  serving(start, port, async () => {
    await expectGreetings(greeting);
    await expectStrangerRefused();
  }),
);

test('Fastify with a parser that keeps the bytes', () =>
  serving(['node', 'programs/fastify-kept.js', port], port, () => expectGreetings('Hello, agent')));

test('stdio.ts', () => expectGreetings('Hello, agent', ...command('guard')));

test('Next.js builds the route and serves it', async () => {
  await write(
    'next/app/oauth.ts',
    `export const verifyToken = (_request: Request, token?: string) =>
      token === 'valid' ? { token, clientId: 'the app', scopes: [] } : undefined;`,
  );
  await run('next', 'build', 'next');
  await serving(['next', 'start', 'next', '--hostname', '127.0.0.1', '--port', port], port, async () => {
    await expectGreetings('Hello, agent of the app');
    await expectStrangerRefused({ authorization: 'Bearer valid' });
    expect((await fetch(`http://127.0.0.1:${port}/mcp`, { method: 'POST' })).status).toBe(401);
  });
});

test.each(CLIENTS)('%s', (file) =>
  serving(['node', 'express.js'], port, async () => {
    await grant();
    expect(await run('node', file.replace(/ts$/, 'js'))).toMatch(/Hello, agent.*\nMCP_BUDGET_SPENT$/s);
  }),
);

test('the ledger of all those calls verifies', async () => {
  // The servers were ended without closing their home.
  await run('actect', 'checkpoint');
  const { status } = JSON.parse(await run('actect', 'verify', '--json'));
  expect(status).toBe('verified');
});
