import { mkdirSync, readdirSync, readFileSync, renameSync, statSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { beforeAll, describe, expect, test } from 'vitest';
import { createProgram } from '../src/main.js';
import { Host, PROBE, Site, start } from './helpers.js';

let site: Site;
beforeAll(async () => {
  site = await Site.create();
  await site.ok('keygen', 'helper');
});

const refusal = (code, pattern) => ({ code, stdout: '', stderr: expect.stringMatching(pattern) });

describe('examples', () => {
  const all = (command) => [command, ...command.commands.flatMap(all)];
  const helps = all(createProgram()).map((command) => {
    let text = '';
    command.configureOutput({ writeOut: (piece) => (text += piece) }).outputHelp();
    return text;
  });
  const docs = new URL('../../../docs/', import.meta.url);
  const pages = readdirSync(docs)
    .filter((name) => name.endsWith('.md'))
    .map((name) => readFileSync(new URL(name, docs), 'utf8'));
  const lines = [...helps, ...pages.flatMap((page) => page.match(/^ *```.*?^ *```/gms) ?? [])].flatMap(
    (text) => text.replaceAll('\\\n', '').match(/^ *actect [a-z].*/gm) ?? [],
  );

  test('in the help and the manual all parse', async () => {
    expect(lines.length).toBeGreaterThan(40);
    for (const line of lines) {
      const program = createProgram();
      let hasRun = false;
      for (const command of all(program).filter(({ commands }) => commands.length === 0)) {
        command.action(() => {
          hasRun = true;
        });
      }
      const [, ...words] = line.replace(/ [#>].*/, '').match(/"[^"]*"|'[^']*'|\S+/g);
      await program.parseAsync(
        words.map((word) => word.replaceAll('"', '')),
        { from: 'user' },
      );
      expect(hasRun, line).toBe(true);
    }
  });

  test('the help explains every argument and option', () => {
    const unexplained = all(createProgram()).flatMap((command) =>
      [...command.registeredArguments, ...command.options]
        .filter(({ description, hidden }) => !description && !hidden)
        .map((part) => `${command.name()} ${part.name()}`),
    );
    expect(unexplained).toEqual([]);
  });

  test('the manual names every option', () => {
    const missing = all(createProgram())
      .flatMap(({ options }) => options.map(({ long }) => long))
      .filter((flag) => !pages.join().includes(flag));
    expect(missing).toEqual([]);
  });
});

describe('keys', () => {
  const snapshot = () =>
    ['trust.json', ...readdirSync(`${site.home}/keys`).map((name) => `keys/${name}`)].map((name) => ({
      mode: statSync(`${site.home}/${name}`).mode & 0o777,
      text: site.read(`home/${name}`),
    }));

  test('are private and never overwritten, even one that was moved away', async () => {
    const before = snapshot();
    expect(new Set(before.map(({ mode }) => mode))).toEqual(new Set([0o600]));
    renameSync(`${site.home}/keys/user.jwk`, site.path('user.jwk'));
    expect(await site.ok('init')).toMatch(/user@test +held elsewhere/);
    expect(await site.run('grant', '--to', 'agent', '--allow', 'a', '--out', 'm.act')).toEqual(
      refusal(2, /CLI_KEY_MISSING/),
    );
    renameSync(site.path('user.jwk'), `${site.home}/keys/user.jwk`);
    expect(await site.run('keygen', 'agent')).toEqual(refusal(2, /actect rotate agent.*CLI_KEY_EXISTS/));
    expect(snapshot()).toEqual(before);
  });

  test.each([
    'grant --to agent --allow a --out home/keys/server.jwk',
    'trust export --out home/trust.json',
    'checkpoint --out home/ledger.jsonl',
  ])('are safe, as all of the home is, from "%s"', async (line) => {
    site.write('home/ledger.jsonl', '');
    expect(await site.run(...line.split(' '))).toEqual(refusal(2, /which the home needs/));
  });

  test('made at the same moment are all trusted', async () => {
    await Promise.all(['a', 'b', 'c'].map((name) => site.start('keygen', name).exited));
    expect((await site.json('trust', 'list')).map(({ owner }) => owner)).toEqual(
      expect.arrayContaining(['a@test', 'b@test', 'c@test']),
    );
  });

  test('are exported with their roles, which a home that adds them does not take', async () => {
    const elsewhere = await Site.create({ name: 'other' });
    const exported = await elsewhere.ok('trust', 'export', 'user', 'agent');
    expect(JSON.parse(exported)).toMatchObject({ issuers: ['user@other'], logs: [] });
    await site.ok('trust', 'add', site.write('other.json', exported));
    expect(await site.json('trust', 'list')).toContainEqual(
      expect.objectContaining({ owner: 'user@other', roles: [] }),
    );
  });

  test("from a file cannot slip in under a known owner's name", async () => {
    const namesake = await Site.create();
    site.write('theirs.json', await namesake.ok('trust', 'export', 'user'));
    expect(await site.run('trust', 'add', 'theirs.json')).toEqual(
      refusal(1, /--update user@test.*CLI_NAME_TAKEN/),
    );
    expect(await site.ok('trust', 'add', 'theirs.json', '--update', 'user@test')).toContain(
      'Added user@test',
    );
  });
});

describe('mandates', () => {
  beforeAll(() =>
    site.grant(
      'm.act',
      '--preset',
      'fs-write',
      '--root',
      '/p',
      '--ask',
      'move_file',
      '--max-calls',
      '9',
      '--delegable',
      '1',
    ),
  );
  const delegate = (...flags) =>
    site.run('delegate', 'm.act', '--to', 'helper', '--out', 'child.act', ...flags);

  test('a grant says what it grants, as text, and leaves out roots and sampling', async () => {
    const words = await site.grant('echo.act', '--allow', 'echo', '--purpose', 'a\n\u001b[2J');
    expect(words).toContain('user@test lets agent@test, at server@test:\n  call echo: any arguments\n');
    expect(words).toContain('Purpose: a\\u{a}\\u{1b}[2J\n');
    site.write('pasted.act', `\ufeff\r\n  ${site.read('echo.act').trim()} \r\n\r\n`);
    const [{ status, claims }] = await site.json('inspect', 'pasted.act');
    expect(status).toBe('valid');
    expect(JSON.stringify(claims.cap)).not.toMatch(/roots|sampling|read_resource/);
  });

  test('a link on this machine adds no root for a server that is elsewhere', async () => {
    symlinkSync(tmpdir(), site.path('link'));
    const words = await site.grant('far.act', '--preset', 'fs-read', '--root', 'link', '--aud', 'far');
    expect(words).toContain(`inside "${site.path('link')}";`);
  });

  test('a misspelt --ask beside a preset is pointed out', async () => {
    const line = 'grant --to agent --preset fs-write --root . --ask wirte_file --out slip.act';
    expect((await site.run(...line.split(' '))).stderr).toContain('"wirte_file" is not a tool of the preset');
  });

  test('a delegation narrows, and inherits the rest', async () => {
    expect((await delegate('--root', '/p/sub', '--ask', 'write_file', '--ttl', '1h')).code).toBe(0);
    const [{ claims, status }, parent] = await site.json('inspect', 'child.act');
    expect([status, parent.status]).toEqual(['valid', 'valid']);
    expect(claims).toMatchObject({
      sub: 'helper@test',
      exp: parent.claims.exp,
      limits: { max_calls: 9 },
      oversight: { requires_approval_for: ['mcp.move_file', 'mcp.write_file'] },
    });
    expect(JSON.stringify(claims.cap)).not.toContain('"/p"');
  });

  test.each([
    ['--allow', 'echo', 'ACT_WIDENS_ACTION'],
    ['--root', '/', 'ACT_WIDENS_CONSTRAINT'],
    ['--ttl', '2h', 'ACT_WIDENS_LIFETIME'],
  ])('a delegation with %s %s is refused', async (flag, value, code) => {
    expect(await delegate(flag, value)).toEqual(refusal(1, code));
  });

  test('an altered mandate is invalid and is not renewed, and neither is a revoked one', async () => {
    const [header, payload, signature] = site.read('m.act').trim().split('.');
    const widened = Buffer.from(payload, 'base64url').toString().replaceAll('"/p"', '"/"');
    site.write('forged.act', [header, Buffer.from(widened).toString('base64url'), signature].join('.'));
    expect(await site.run('inspect', 'forged.act')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('mandate: invalid'),
    });
    expect(await site.run('renew', 'forged.act')).toEqual(refusal(1, /ACT_SIGNATURE/));
    await site.ok('revoke', 'm.act');
    expect(await site.run('renew', 'child.act')).toEqual(refusal(1, /MCP_MANDATE_REVOKED/));
  });
});

test.each([
  ['grant --to nobody --allow a --out x', /actect keygen nobody.*CLI_NAME_UNKNOWN/],
  ['grant --to agent --allow echo --root /p --out x', /a root holds only the tools of the presets/],
  ['grant --to agent --preset fs-read --out x', /needs --root/],
  ['grant --to agent --allow a --ttl soon --out x', /Give a duration/],
  ['pending --home missing', /actect init --home.*CLI_HOME_MISSING/],
  ['guard --mandate absent.act -- server', /no such file.*CLI_FILE_UNREADABLE/],
  ['guard --mandate m.act npx -y server', /goes last, after "--"/],
  ['serve --listen 127.0.0.1:0', /--upstream URL, or by its command/],
])('"%s" is bad usage', async (line, pattern) => {
  expect(await site.run(...line.split(' '))).toEqual(refusal(2, pattern));
});

test("a host's entry works from another folder, with no environment", async () => {
  await site.grant('probe.act', '--allow', 'count');
  const { servers } = JSON.parse(await site.ok('config', 'vscode', '--mandate', 'probe.act', '--', ...PROBE));
  const host = new Host(start([servers.probe.command, ...servers.probe.args], { cwd: '/', env: {} }));
  expect((await host.call('count')).text).toBe('1');
});

test("a host's entry comes with a warning about a bare name of a folder", async () => {
  const { stderr } = await site.run('config', 'cursor', '--mandate', 'probe.act', '--', 'server', 'home');
  expect(stderr).toContain('write ./home');
});

describe('a home in which no guard has run', () => {
  test('is left as it is by the commands that find nothing to do', async () => {
    const fresh = await Site.create();
    const before = readdirSync(fresh.home);
    expect(await fresh.json('pending')).toEqual([]);
    expect(await fresh.json('erase', '--all')).toEqual({ erased: 0 });
    expect(await fresh.run('approve', 'id')).toEqual(refusal(1, /MCP_APPROVAL_UNKNOWN/));
    expect(readdirSync(fresh.home)).toEqual(before);
    expect(await fresh.run('verify')).toEqual(refusal(2, /nothing to verify/));
  });

  test('keeps a revocation, and shows one root for the checkpoint over it', async () => {
    const fresh = await Site.create();
    expect((await fresh.json('grant', '--to', 'agent', '--allow', 'a', '--out', 'm.act')).out).toBe('m.act');
    await fresh.ok('revoke', 'm.act');
    expect(await fresh.json('inspect', 'm.act')).toMatchObject([{ status: 'revoked' }]);
    await fresh.ok('checkpoint', '--out', 'held.note');
    const [{ rootHash }] = await fresh.json('inspect', 'held.note');
    expect(rootHash).toBe((await fresh.json('verify')).sources[0].sealed.rootHash);
  });

  test('holds its ledger to the limits that verify and export are given', async () => {
    const fresh = await Site.create();
    await fresh.grant('m.act', '--allow', 'a', '--delegable', '1');
    await fresh.ok('delegate', 'm.act', '--to', 'server', '--out', 'child.act');
    await fresh.ok('revoke', 'child.act');
    for (const [line, code] of [
      ['verify --max-chain-depth 0', 'ACT_CHAIN_TOO_LONG'],
      ['verify --max-token-bytes 100', 'ACT_TOO_LARGE'],
      ['verify --max-line-bytes 100', 'LEDGER_LINE_TOO_LONG'],
      ['export --out run.bundle --max-line-bytes 100', 'LEDGER_LINE_TOO_LONG'],
    ]) {
      const result = await fresh.run(...line.split(' '), '--json');
      expect([result.code, result.stdout + result.stderr]).toEqual([1, expect.stringContaining(code)]);
    }
  });
});

test.each(['verify', 'log'])(
  '%s exits with 2 for a ledger that cannot be read, and says why once',
  async (name) => {
    const broken = await Site.create();
    mkdirSync(broken.path('home/ledger.jsonl'));
    const result = await broken.run(name);
    expect(result).toEqual(refusal(2, /LEDGER_STORAGE_FAILED/));
    expect(result.stderr.match(/EISDIR/g)).toHaveLength(1);
  },
);

test('a rate of no calls is refused where it is written', async () => {
  const grant = (...args) => site.run('grant', '--to', 'agent', '--allow', 'a', '--out', 'no.act', ...args);
  site.write('rate.json', '{"rate":{"calls":0,"seconds":60}}');
  expect(await grant('--rate', '0/1m')).toEqual(refusal(2, /--rate.*at least 1 call/));
  expect(await grant('--policy', 'rate.json')).toEqual(refusal(2, /rate\.calls.*CLI_FILE_MALFORMED/));
});
