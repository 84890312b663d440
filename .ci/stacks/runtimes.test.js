// Runs each cell of the table in docs/runtimes.md, and what else that page says.
import { cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { FileLock } from '../../packages/jep-ledger/dist/node/internal.js';
import { useCluster } from '../../packages/store/test/support/cluster.ts';
import { newProject, readPage } from './project.js';
import { runtimesIn } from './runtimes.js';

const project = await newProject();
const { folder, run, write } = project;
const runtimes = runtimesIn(project);
const cluster = useCluster();
const page = await readPage('runtimes.md');

const GREETED = ['Hello', 'MCP_BUDGET_SPENT'];
const AUDITED = [...GREETED, 'verified'];

/** By row: its probe, and what that must see. */
const PROBES = {
  'Mandates, ECTs and signatures': ['formats', ['abc,read,sig1', 'abc,read,sig1']],
  'MCP guard and signer': ['mcp', GREETED],
  'Plain HTTP guard and signer': ['plain-http', GREETED],
  'Sealed ledger and audit': ['audit', AUDITED],
  'Middleware for `node:http`': ['middleware', GREETED],
  'Ledger in a file': ['file-ledger', AUDITED],
  'Store on SQLite': ['sqlite', GREETED],
  'Store and ledger on PostgreSQL': ['postgres', GREETED],
  'A home': ['home', AUDITED],
};

const [[, , ...columns], , ...rows] = [...page.matchAll(/^\| (.*) \|$/gm)].map(([, row]) =>
  row.split('|').map((cell) => cell.trim()),
);

beforeAll(() => cp(join(import.meta.dirname, 'probes'), join(folder, 'probes'), { recursive: true }));

test('the table has a row for each probe, and a column for each runtime', () => {
  expect([rows.map(([part]) => part), columns]).toEqual([Object.keys(PROBES), Object.keys(runtimes)]);
});

describe.each(columns.map((name, index) => [name, index]))('%s', (name, column) => {
  const { probe, serve } = runtimes[name];

  test.each(rows.map(([part, , ...cells]) => [part, cells[column]]))('%s: %s', async (part, cell) => {
    const [file, expected] = PROBES[part];
    const given = { name: `${name}_${file}`.toLowerCase(), database: cluster.url };
    const seen = probe(`probes/${file}.js`, given);
    if (cell !== 'No') return expect([cell, await seen]).toEqual(['Yes', expected]);
    const { errors = [] } = await seen.catch((error) => error);
    const ours = errors.filter(({ location }) => location.file.includes('node_modules/@actect/'));
    expect(ours.map(({ text }) => text)).toContainEqual(expect.stringContaining('Could not resolve "node:'));
  });

  test.runIf(serve)(
    'a revocation and an expiry cut off running calls, after others have overlapped',
    async () => {
      const printed = await serve('probes/long-calls.js', (origin) =>
        run('node', 'probes/long-calls-client.js', origin),
      );
      expect(printed.split('\n')).toEqual(
        ['mcp', 'http'].flatMap((protocol) =>
          ['MCP_MANDATE_REVOKED', 'ACT_EXPIRED'].map((code) => `${protocol} ${code} ${code}`),
        ),
      );
    },
  );
});

describe.each(['Bun', 'Deno'])('%s', (name) => {
  test('waits for the lock of a writer on Node', async () => {
    const open = () => runtimes[name].probe('probes/locked-ledger.js', { name });
    const lock = new FileLock(join(folder, `${name}.lock`), 0);
    await lock.take();
    expect(await open().finally(() => lock.close())).toBe('LEDGER_LOCK_TIMEOUT');
    expect(await open()).toBe('opened');
  });

  test("serves the page's example", async () => {
    const block = (text, file) => new RegExp(`^// ${file}\\n.*?(?=^\`\`\`)`, 'ms').exec(text)[0];
    const frameworks = await readPage('frameworks.md');
    await write('server.ts', block(page, 'server.ts'));
    await write('tools.ts', block(frameworks, 'tools.ts'));
    await write(
      'greet.js',
      `import { openHome } from '@actect/home';
      import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
      const home = await openHome({ create: true });
      const [url] = process.argv.slice(2);
      if (url) {
        const signer = await home.signer(await home.grant({ to: 'agent', policy: { version: 2, tools: { greet: {} } } }));
        const client = new Client({ name: 'agent', version: '1' });
        await client.connect(new StreamableHTTPClientTransport(new URL(url), { fetch: signer.fetchFor(url) }));
        console.log((await client.callTool({ name: 'greet' })).content[0].text);
        await client.close();
      }
      await home.close();`,
    );
    await run('node', 'greet.js');
    expect(await runtimes[name].serve('server.ts', (origin) => run('node', 'greet.js', origin))).toMatch(
      /^Hello, agent@\w+$/,
    );
  });
});

describe('a file ledger in a bundle for Node', () => {
  const program =
    "import probe from './probes/locked-ledger.js'; probe({ name: 'bundled.jsonl' }).then(console.log);";
  beforeAll(() => write('server.js', program));

  test.each(['esm', 'cjs'])('says what to do, in the format %s', async (format) => {
    const elsewhere = await mkdtemp(join(tmpdir(), 'actect-bundle-'));
    onTestFinished(() => rm(elsewhere, { recursive: true }));
    const outfile = join(elsewhere, format === 'esm' ? 'bundle.mjs' : 'bundle.cjs');
    await build({
      entryPoints: [join(folder, 'server.js')],
      bundle: true,
      platform: 'node',
      format,
      outfile,
      logLevel: 'error',
    });
    expect(await run('node', outfile)).toBe('LEDGER_LOCK_UNAVAILABLE');
  });

  test("works with the page's command", async () => {
    await run(.../^esbuild .*/m.exec(page)[0].split(' '));
    expect(await run('node', 'bundle.js')).toBe('opened');
  });
});
