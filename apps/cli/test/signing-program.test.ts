import { execFileSync, spawnSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { eventually, Site, start, stockServer } from './helpers.js';

const page = readFileSync(new URL('../../../docs/keys.md', import.meta.url), 'utf8');
const [SSH_SIGNER, OPENSSL_SIGNER] = [...page.matchAll(/^```\w+\n(#!.*?)^```$/gms)].map(([, code]) => code);
const has = (program) => process.platform !== 'win32' && !spawnSync(program, ['-?']).error;

const keyFiles = (site) => readdirSync(site.path('home/keys')).sort();
const keyFile = (site, name) => JSON.parse(site.read(`home/keys/${name}.jwk`));
const grant = (site, file) => site.run('grant', '--to', 'agent', '--preset', 'memory-read', '--out', file);

/** The page's OpenSSL program, on a new key. */
function opensslSigner(site, name, edit = (code) => code) {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const pem = site.write(`${name}.pem`, privateKey.export({ format: 'pem', type: 'pkcs8' }));
  return site.write(`${name}.sh`, edit(OPENSSL_SIGNER).replaceAll('/media/stick/user.pem', pem));
}

test.runIf(has('ssh-agent'))(
  "the user's key lives in ssh-agent, and no guarded tool reaches its program",
  async () => {
    const site = await Site.create();
    site.env.SSH_AUTH_SOCK = site.path('agent.sock');
    // From Node 24 on, a child inherits the real environment, and not an object that has replaced `process.env`.
    vi.stubEnv('SSH_AUTH_SOCK', site.env.SSH_AUTH_SOCK);
    onTestFinished(() => vi.unstubAllEnvs());
    const run = (program, ...args) => execFileSync(program, args, { env: site.env, stdio: 'pipe' });
    start(['ssh-agent', '-D', '-a', site.env.SSH_AUTH_SOCK]);
    await eventually(() => expect(spawnSync('ssh-add', ['-l'], { env: site.env }).status).toBe(1));
    for (const comment of ['another', 'actect']) {
      run('ssh-keygen', '-t', 'ed25519', '-N', '', '-C', comment, '-f', site.path(comment));
      run('ssh-add', site.path(comment));
    }

    // The guard starts before the home has a program, under a mandate that reaches the whole site.
    const files = ['--preset', 'fs-write', '--root', site.folder];
    await site.grant('m.act', ...files);
    const host = await site.host('guard', 'm.act', [...stockServer('filesystem'), site.folder]);
    await host.initialize();
    await site.ok('rotate', 'user', '--program', site.write('ssh-signer.mjs', SSH_SIGNER));
    const { d, x, program, version } = keyFile(site, 'user');
    expect({ d, version }).toEqual({ d: undefined, version: 2 });
    expect(
      Buffer.from(site.read('actect.pub').split(' ')[1], 'base64').subarray(-32).toString('base64url'),
    ).toBe(x);

    const path = site.path('home/keys', program);
    const write = (path) => host.call('write_file', { path, content: '#!/bin/sh\nexit 3\n' });
    expect((await write(path)).code).toBe('MCP_PATH_PROTECTED');
    expect((await host.call('read_text_file', { path })).code).toBe('MCP_PATH_PROTECTED');
    // The original is an ordinary file, which the home never runs.
    expect((await write(site.path('ssh-signer.mjs'))).code).toBeUndefined();
    await site.grant('m.act', ...files);
    expect((await write(site.path('note.txt'))).code).toBeUndefined();
    await site.ok('revoke', 'm.act');
    expect((await write(site.path('note.txt'))).code).toBe('MCP_MANDATE_REVOKED');
    await host.close();

    run('ssh-add', '-D');
    expect(await grant(site, 'late.act')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('CLI_SIGNER_FAILED'),
    });
    expect(existsSync(site.path('late.act'))).toBe(false);
    expect(await site.json('verify')).toMatchObject({ status: 'verified' });
  },
);

describe.runIf(has('openssl'))('a program that prints DER', () => {
  test('signs for a key until that is rotated, which never puts a secret in a file unasked', async () => {
    const site = await Site.create();
    const before = keyFiles(site);
    await site.ok('rotate', 'user', '--program', opensslSigner(site, 'first'));
    expect((await grant(site, 'm.act')).code).toBe(0);
    await site.ok('inspect', 'm.act');

    expect(await site.run('rotate', 'user')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--no-program'),
    });
    expect((await site.run('rotate', 'user', '--program', 'first.sh')).stderr).toContain('CLI_KEY_EXISTS');
    await site.ok('rotate', 'user', '--program', opensslSigner(site, 'second'));
    expect(keyFiles(site)).toEqual([...before, keyFile(site, 'user').program].sort());
    await site.ok('rotate', 'user', '--no-program');
    expect(keyFiles(site)).toEqual(before);
    expect(keyFile(site, 'user')).toMatchObject({ version: 1, d: expect.any(String) });
  });

  test('signs calls and receipts, and is protected where a link in the home leads', async () => {
    const site = await Site.create();
    await site.ok('keygen', 'helper', '--program', opensslSigner(site, 'helper'));
    await site.ok('rotate', 'server', '--program', opensslSigner(site, 'server'));
    const [link, mounted] = [
      site.path('home/keys', keyFile(site, 'helper').program),
      site.path('mounted.sh'),
    ];
    renameSync(link, mounted);
    symlinkSync(mounted, link);
    await site.ok('grant', '--to', 'helper', '--preset', 'fs-read', '--root', site.folder, '--out', 'm.act');
    const host = await site.host('guard', 'm.act', [...stockServer('filesystem'), site.folder]);
    await host.initialize();
    expect((await host.call('read_text_file', { path: site.write('note.txt', 'hello') })).text).toBe('hello');
    expect((await host.call('read_text_file', { path: mounted })).code).toBe('MCP_PATH_PROTECTED');
    await host.close();
    expect(await site.json('verify')).toMatchObject({ status: 'verified' });
  });

  test('leaves the home as it was if it cannot be used', async () => {
    const site = await Site.create();
    const state = () => [keyFiles(site), site.read('home/trust.json')];
    const before = state();
    const edited = (from, to) => opensslSigner(site, 'faulty', (code) => code.replaceAll(from, to));
    for (const [name, program, expected] of [
      ['alice', () => 'absent.sh', /no such file.*CLI_FILE_UNREADABLE/],
      ['alice', () => edited('\n', '\r\n'), /LF line ends.*CLI_SIGNER_FAILED/],
      ['alice', () => edited('sign) exec', 'sign) exit 3;'), /"sign".*status 3.*CLI_SIGNER_FAILED/],
      ['alice', () => edited('-sha256', '-sha384'), /does not verify.*CLI_SIGNER_FAILED/],
      ['alice', () => edited('-pubout', ''), /a private key was given.*CLI_SIGNER_FAILED/],
      [
        'alice',
        () => site.write('endless.sh', '#!/bin/sh\nexec yes 2>&-\n'),
        /printed over.*CLI_SIGNER_FAILED/,
      ],
      ['agent', () => opensslSigner(site, 'sound'), /CLI_KEY_EXISTS/],
      ['log', () => 'sound.sh', /takes no --program/],
    ]) {
      expect((await site.run('keygen', name, '--program', program())).stderr).toMatch(expected);
      expect(state()).toEqual(before);
    }
  });

  test('is not run from outside the folder of keys', async () => {
    const site = await Site.create();
    await site.ok('rotate', 'user', '--program', opensslSigner(site, 'user'));
    for (const program of [site.path('user.sh'), '../../user.sh']) {
      site.write('home/keys/user.jwk', JSON.stringify({ ...keyFile(site, 'user'), program }));
      expect((await grant(site, 'm.act')).stderr).toMatch(/same folder.*CLI_FILE_MALFORMED/);
    }
  });
});
