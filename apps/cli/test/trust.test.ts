import { didKey, generateKey } from '@actect/act';
import { importTrust } from '@actect/audit';
import { expect, test } from 'vitest';
import { PROBE, Site } from './helpers.js';

const listed = async (site, name) => (await site.json('trust', 'list')).filter(({ owner }) => owner === name);
const exported = async (site, ...names) => JSON.parse(await site.ok('trust', 'export', ...names));

test('a role holder with no key is listed, exported and removed', async () => {
  const site = await Site.create();
  const did = didKey((await generateKey()).publicKey);
  await site.ok('trust', 'add', '--issuer', did, '--approver', did);
  expect(await listed(site, did)).toEqual([{ owner: did, roles: ['issuer', 'approver'] }]);
  expect(await site.ok('trust', 'list')).toMatch(new RegExp(`${did} +- +in force +issuer, approver`));
  expect((await exported(site)).issuers).toEqual(['user@test', did]);
  expect((await exported(site, 'user')).issuers).toEqual(['user@test']);

  await site.ok('trust', 'remove', did);
  expect(JSON.parse(site.read('home/trust.json'))).toMatchObject({
    issuers: ['user@test'],
    approvers: ['user@test'],
  });
  expect(await site.run('trust', 'remove', did)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('CLI_NAME_UNKNOWN'),
  });
});

test('a compromised did:key is listed as such', async () => {
  const site = await Site.create();
  const did = didKey((await generateKey()).publicKey);
  await site.ok('trust', 'remove', did, '--compromised');
  expect(await listed(site, did)).toMatchObject([{ compromised: true, roles: [] }]);
});

test('a trust domain is added, listed and exported', async () => {
  const site = await Site.create();
  site.write('domain.jwk', JSON.stringify((await generateKey()).publicKey.jwk));
  await site.ok('trust', 'add', 'domain.jwk', '--owner', 'example.org', '--trust-domain', 'example.org');
  expect(await listed(site, 'example.org')).toMatchObject([{ roles: ['trust-domain'] }]);
  expect(await exported(site, 'example.org')).toMatchObject({
    trustDomains: ['example.org'],
    keys: [{ owner: 'example.org' }],
  });
});

test('the hand-over verifies when other homes took part, and adds none of their keys to a third', async () => {
  const [site, other, third] = await Promise.all(
    ['test', 'other', 'third'].map((name) => Site.create({ name })),
  );
  await other.ok('trust', 'export', '--out', site.path('other.json'));
  const roles = ['--issuer', '--approver', '--operator'].flatMap((flag) => [flag, 'user@other']);
  await site.ok('trust', 'add', 'other.json', ...roles, '--log', 'log@other');
  await site.ok('trust', 'export', '--out', other.path('test.json'));
  await other.ok('trust', 'add', 'test.json');
  await other.ok(
    'grant',
    '--to',
    'agent@test',
    '--aud',
    'server@test',
    '--allow',
    'count',
    '--out',
    site.path('m.act'),
  );
  const host = await (await site.host('guard', 'm.act', PROBE)).initialize();
  expect((await host.call('count')).code).toBeUndefined();
  await host.close();

  await site.ok('export', '--out', third.path('run.bundle'));
  await site.ok('trust', 'export', '--out', third.path('t.json'));
  expect(await third.json('verify', 'run.bundle', '--trust', 't.json')).toMatchObject({ status: 'verified' });
  const handedOver = await importTrust(third.read('t.json'));
  expect(handedOver.keyring.toJSON()).toEqual(
    (await importTrust(site.read('home/trust.json'))).keyring.toJSON(),
  );
  for (const role of ['issuers', 'approvers', 'operators']) expect(handedOver[role]).toContain('user@other');
  expect(handedOver.logs).toContain('log@other');

  expect((await third.run('trust', 'add', 't.json')).stderr).toMatch(/left out the keys of "user@other"/);
  expect(third.read('home/trust.json')).toContain('user@test');
  expect(third.read('home/trust.json')).not.toContain('@other');
  await site.ok('trust', 'export', 'user@other', '--out', third.path('named.json'));
  expect(await third.ok('trust', 'add', 'named.json')).toContain('Added user@other');
});
