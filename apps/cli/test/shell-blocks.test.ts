// Every shell block of the manual that has a command of ours is run here, or is listed with the reason why not.
import { generateKeyPairSync } from 'node:crypto';
import { appendFileSync, copyFileSync, readdirSync, rmSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { policyOf } from '../../../packages/jep-ledger/test/cosigner.js';
import { full } from '../../../test/full.ts';
import { eventually, PROBE } from './helpers.ts';
import { blocksOf, HOME, Reader } from './reader.ts';
import { listen, SERVERS, toListener } from './relays/servers.ts';
import { moveClock } from './segment-site.ts';
import { openGuarded, startWitness } from './witness-stage.ts';

/** The tests of these pages take whatever blocks they have. */
const WHOLE_PAGES = {
  'audit.md': 'shell-pages.test.ts',
  'command-reference.md': 'It is generated from the help, whose examples commands.test.ts parses',
  'frameworks.md': '.ci/stacks/frameworks.test.js',
  'policy.md': 'policy.test.ts',
  'remote.md': 'remote-page.test.ts',
  'tutorial-command.md': 'tutorial-page.test.ts',
};

/** A block is named by its page, and by words that only it has. */
const NOT_RUN_HERE = [
  ['deployment.md', 'init --name ann', 'team-page.test.ts'],
  ['deployment.md', 'add ann.json', 'team-page.test.ts'],
  ['deployment.md', 'actect apply', 'team-page.test.ts'],
  ['deployment.md', 'config cursor', 'team-page.test.ts'],
  ['keys.md', 'ssh-add -c', 'A person must confirm each signature. signing-program.test.ts runs the program'],
  ['learning.md', 'learn --out', 'learning.test.ts, which makes the calls in place of the guard'],
  ['servers.md', 'adopt', 'servers-page.test.ts'],
  ['servers.md', 'learn', 'servers-page.test.ts'],
  ['servers.md', 'actect apply', 'servers-page.test.ts'],
  ['servers.md', 'status', 'servers-page.test.ts'],
  ['servers.md', 'pause', 'servers-page.test.ts'],
];

// What a page takes for granted.

const init = (reader) => reader.ok('init', '--name', 'office');
const grant =
  (...terms) =>
  (reader) =>
    reader.grant('m.act', ...terms);
const [grantCount, askCount] = [grant('--allow', 'count'), grant('--ask', 'count')];

async function history(reader) {
  const { call, close } = await openGuarded(reader);
  await call();
  await close();
}

async function guarded(reader) {
  reader.agent = await (await reader.host('guard', 'm.act', PROBE)).initialize();
}

async function connected(reader) {
  reader.agent = (await reader.type('actect connect https://office.example.org/mcp --mandate m.act')).host;
}

const served = (flags) => (reader) => reader.type(`actect serve --listen 127.0.0.1:0 ${flags}`);

/** The agent makes a call that waits, and its id takes the place of the page's. */
async function waiting(reader) {
  const { code, approvalId } = await reader.agent.call('count');
  expect(code).toBe('MCP_APPROVAL_PENDING');
  Object.assign(reader.swaps, { ID: approvalId, '3f9c2a71be04': approvalId });
}

async function applied(reader) {
  const docs = { command: PROBE, policy: { version: 2, tools: { count: true } } };
  reader.write(`server/${HOME}/actect.yaml`, JSON.stringify({ servers: { docs } }));
  await reader.ok('apply', '--yes');
}

const DESKTOP = 'server/.config/Claude/claude_desktop_config.json';
const UNGUARDED = JSON.stringify({ mcpServers: { docs: { command: PROBE[0], args: [PROBE[1]] } } });
const desktop = (reader) => reader.write(DESKTOP, UNGUARDED);
const adopted = (reader) => reader.type('actect adopt claude-desktop');

async function observed(reader) {
  reader.agent = (await reader.type('actect guard --server docs -- node docs.js')).host;
  await reader.agent.request('tools/list');
  await reader.agent.call('count');
}

/** The homes of "Two machines", and a mandate from the laptop under which calls wait. */
async function twoMachines(reader) {
  await reader.onLaptop('init', '--name', 'laptop');
  await reader.onLaptop('trust', 'export', 'user', 'agent', '--out', 'laptop.json');
  await reader.ok('trust', 'export', 'server', 'log', '--out', 'office.json');
  await reader.ok('trust', 'add', 'laptop.json', '--issuer', 'user@laptop');
  await reader.onLaptop('trust', 'add', 'office.json', '--log', 'log@office');
  await reader.onLaptop(...'grant --to agent --aud server@office --ask count --out m.act'.split(' '));
}

async function fromLaptop(reader) {
  reader.agent = await reader.connect(reader.gateway, 'm.act', '--home', `laptop/${HOME}`).initialize();
}

const MARKING = 'version: 2\ntools: { pid: { marks: [untrusted] }, count: { refuse_after: [untrusted] } }';

async function marked(reader) {
  await reader.agent.call('pid');
  expect((await reader.agent.call('count')).code).toBe('MCP_MARKED');
}

async function upstream(reader) {
  const probe = SERVERS.probe.http();
  reader.swaps['http://127.0.0.1:3000'] = new URL(
    await listen(toListener((sent) => probe.fetch(sent))),
  ).origin;
}

async function exported(reader) {
  await reader.ok('export', '--out', 'run.bundle');
  await reader.ok('trust', 'export', '--out', 'trust.json');
}

async function oldHistory(reader) {
  moveClock(-100 * 86_400);
  await init(reader);
  await history(reader);
  vi.useRealTimers();
}

async function witnessed(reader) {
  reader.witness = await startWitness('partner', await reader.ok('trust', 'export', '--vkey'));
  reader.write('mine.policy', policyOf([reader.witness]));
  reader.program('bin/editor', 'cp mine.policy "$1"');
  await reader.ok('trust', 'export', '--out', 'trust.json');
}

// What a line must bring about.

const all =
  (...steps) =>
  async (reader, run) => {
    for (const step of steps) await step(reader, run);
  };
/** The next call, through this line's relay or else the agent's, runs or is refused with the code. */
const calls =
  (code = undefined, tool = 'count') =>
  async (reader, { host = reader.agent }) =>
    expect((await host.call(tool)).code).toBe(code);
const wrote = (file, pattern) => (reader) => expect(reader.read(file)).toMatch(pattern);
const SERVING = /^http:\/\/127\.0\.0\.1:\d+\//;
const REPORT = /^<!doctype html>/i;

async function readsOnlyDocs(reader, { host = reader.agent }) {
  const read = async (name) => (await host.call('read_text_file', { path: reader.path('srv', name) })).code;
  expect([await read('docs/plan.md'), await read('secret.txt')]).toEqual([undefined, 'ACT_ARGUMENT_REFUSED']);
}

async function holds(reader, { host }) {
  const held = host.call('count');
  await eventually(async () => expect(await reader.json('pending')).toHaveLength(1));
  await reader.ok('approve', (await reader.json('pending'))[0].id);
  expect(await held).toEqual({ text: '1' });
}

/** The notice is the one that approvals.md shows, but for the names. */
function expectNotice(reader, json) {
  const shown = blocksOf('approvals.md', '')[0]
    .replaceAll('3f9c2a71be04', reader.swaps.ID)
    .replace('refund on shop, by agent(@)laptop', 'count on server, by agent(@)office');
  expect(JSON.parse(json).text).toBe(shown.trim());
}

async function opensConsole(reader, { stdout }) {
  expect((await fetch(stdout.trim())).status).toBe(200);
  await eventually(() => expect(reader.read('opened.html')).toContain(stdout.trim()));
}

const answers = [/count/, all(calls(), waiting), calls('MCP_APPROVAL_DENIED')];
const revoked = calls('MCP_MANDATE_REVOKED');
const files = grant('--preset', 'fs-read', '--root', 'srv/docs');

/** The page, the block's words, what is prepared, and a check for each line. */
const RUN = [
  ['approvals.md', 'actect deny', [init, askCount, guarded, waiting], answers],
  ['approvals.md', '--hold', [init, askCount, served('-- node server.js')], [holds, holds]],
  [
    'approvals.md',
    '--webhook',
    [init, askCount, (reader) => reader.program('notify.sh', `cat > "${reader.path('notice')}"`)],
    [
      async (reader, { host }) => {
        await waiting(Object.assign(reader, { agent: host }));
        await eventually(() => expectNotice(reader, reader.read('notice')));
        await askCount(reader);
      },
      all(connected, waiting, (reader) => eventually(() => expectNotice(reader, reader.posts['/XXXX']))),
    ],
  ],
  ['command.md', '--ttl 1h', [], [/agent@/, /read_text_file/, readsOnlyDocs]],
  ['command.md', './demo', [], [wrote('demo/trust.json', /"issuers"/)]],
  [
    'command.md',
    '--upstream',
    [init, files, upstream],
    [
      readsOnlyDocs,
      all(connected, readsOnlyDocs, grantCount),
      SERVING,
      all(calls(), calls('ACT_ACTION_NOT_GRANTED', 'pid')),
    ],
  ],
  ['command.md', '--observe', [init, grantCount], [calls(undefined, 'pid')]],
  [
    'command.md',
    'actect deny',
    [init, askCount, guarded, waiting],
    [...answers, all(revoked, grantCount, calls()), revoked],
  ],
  [
    'command.md',
    '--follow',
    [init, desktop, adopted, observed, askCount, guarded, waiting],
    [
      (_reader, run) => eventually(() => expect(run.stdout).toMatch(/pending.*count/)),
      /^.*pending.*count/,
      /^.*count/,
      /\bvalid/,
      wrote('today.checkpoint', /^log@office\n\d+\n/),
    ],
  ],
  [
    'command.md',
    'keygen',
    [init],
    [
      /Made a key for alice/,
      /has the role approver/,
      /agent@office now signs/,
      wrote('trust.json', /"approvers":[^\]]*alice/),
    ],
  ],
  [
    'command.md',
    'issuer.pem',
    [
      init,
      (reader) =>
        reader.write(
          'issuer.pem',
          generateKeyPairSync('ed25519').publicKey.export({ format: 'pem', type: 'spki' }),
        ),
    ],
    [/example\.org/, wrote('trust.json', /"trustDomains":[^\]]*example\.org/)],
  ],
  ['console.md', 'console\n', [init], [opensConsole]],
  [
    'console.md',
    '--gateway',
    [init, served('--oversight --public-url https://tools.example.org/mcp -- node server.js')],
    [opensConsole],
  ],
  [
    'deployment.md',
    '--metrics',
    [init, applied],
    [
      async (reader, run) => {
        await calls()(reader, await reader.type('actect connect http://127.0.0.1:8080/docs/mcp'));
        const [metrics] = /http\S+\/metrics/.exec(run.stderr);
        expect(await (await fetch(metrics)).text()).toContain('actect_guard_decisions_total');
        run.child.kill();
        await eventually(() => expect(reader.posts['/v1/traces']).toContain('tools/call'));
      },
    ],
  ],
  [
    'deployment.md',
    'init --name laptop',
    [],
    [
      /agent@laptop/,
      wrote('laptop.json', /user@laptop/),
      /server@office/,
      wrote('office.json', /log@office/),
      /user@laptop/,
      SERVING,
      /log@office/,
      /server@office/,
      readsOnlyDocs,
    ],
  ],
  [
    'deployment.md',
    '--oversight',
    [init, twoMachines],
    [/user@laptop/, all(fromLaptop, waiting), /count/, calls(), revoked],
  ],
  [
    'deployment.md',
    'submit',
    [init, twoMachines, served('-- node server.js'), fromLaptop, waiting],
    [wrote('pending.json', /mcp\.count/), calls('MCP_APPROVAL_PENDING'), calls(), waiting, revoked],
  ],
  [
    'deployment.md',
    'recover',
    [init, history, (reader) => appendFileSync(`${reader.home}/ledger.jsonl`, 'damage\n')],
    [
      all(grantCount, guarded, calls(), (reader) =>
        expect(readdirSync(`${reader.home}/old-ledgers`)).toHaveLength(1),
      ),
    ],
  ],
  ['hosts.md', 'claude-desktop\n', [desktop], [wrote(DESKTOP, /"guard"/)]],
  [
    'hosts.md',
    'learn',
    [desktop, adopted, observed],
    [calls(undefined, 'pid'), all(calls(), calls('ACT_ACTION_NOT_GRANTED', 'chart'))],
  ],
  ['hosts.md', '--undo', [desktop, adopted], [(reader) => expect(reader.read(DESKTOP)).toBe(UNGUARDED)]],
  [
    'hosts.md',
    'config codex',
    [init, files, applied],
    [
      /"mcpServers".*"docs".*"guard"/s,
      /\[mcp_servers\.docs\]/,
      /"docs".*"connect"/s,
      /"servers".*"connect"/s,
    ],
  ],
  [
    'marks.md',
    '--clear',
    [
      init,
      (reader) => reader.write('policy.yaml', MARKING),
      grant('--policy', 'policy.yaml'),
      guarded,
      marked,
    ],
    [/untrusted/, all(calls(), marked), calls()],
  ],
  ['marks.md', 'pause', [init, grantCount, guarded], [calls('MCP_PAUSED'), calls()]],
  [
    'recipes.md',
    'grant',
    [init, (reader) => reader.write('policy.yaml', blocksOf('recipes.md', 'yaml')[0])],
    [/lets agent@office.*call read_text_file/s],
  ],
  [
    'report.md',
    'run.bundle',
    [init, history, exported],
    [all(wrote('run.html', REPORT), (reader) => rmSync(reader.path('run.html'))), wrote('run.html', REPORT)],
  ],
  [
    'report.md',
    '--since',
    [
      init,
      history,
      (reader) =>
        Object.assign(reader.swaps, {
          '2030-01-31T09:00Z': '2020-01-31T09:00Z',
          '2030-01-31T10:00Z': '2999-01-31T10:00Z',
        }),
    ],
    [wrote('part.html', REPORT)],
  ],
  [
    'segments.md',
    'archive',
    [oldHistory],
    [/Archived 1 segment/, /^VERIFIED.*no guard's decision/, /^VERIFIED.*1 call/s, /^VERIFIED.*1 call/s],
  ],
  ['servers.md', 'guard --server', [init, applied], [calls(), calls()]],
  ['servers.md', 'serve --all', [init, applied], [SERVING, calls()]],
  [
    'witnesses.md',
    '$EDITOR',
    [init, history, witnessed],
    [
      /^log@office\+[0-9a-f]{8}\+\S{44}\n/,
      /^$/,
      /^— partner/m,
      /run\.bundle: 1 call/,
      /^VERIFIED.*witnessed yes/s,
    ],
  ],
  [
    'witnesses.md',
    'rotate log',
    [
      init,
      history,
      witnessed,
      (reader) => copyFileSync(reader.path('mine.policy'), `${reader.home}/witnesses.policy`),
    ],
    [/now signs/, /^log@office\+/, /"partner" does not cosign/],
  ],
];

test('each shell block of the manual is run, or listed with its reason', () => {
  const pages = readdirSync(new URL('../../../docs', import.meta.url)).filter((name) => name.endsWith('.md'));
  const blocks = pages
    .filter((page) => !WHOLE_PAGES[page])
    .flatMap((page) => blocksOf(page).map((block) => [page, block]))
    .filter(([, block]) => /^ *(\w+=\S+ )*actect /m.test(block));
  const named = [...RUN, ...NOT_RUN_HERE].flatMap(([page, words]) => {
    const found = blocks.filter(([own, block]) => own === page && block.includes(words));
    expect(found, `${page}: ${words}`).toHaveLength(1);
    return found;
  });
  expect(blocks.filter((block) => !named.includes(block))).toEqual([]);
});

// The pages name the default home of Linux.
test.runIf(full && process.platform === 'linux').each(RUN)(
  '%s: the block with %j runs as written',
  async (page, words, preparations, checks) => {
    const reader = await Reader.open();
    await all(...preparations)(reader);
    await reader.follow(
      blocksOf(page).find((block) => block.includes(words)),
      checks,
    );
  },
);
