import { didKey, generateKey } from '@actect/act';
import { expect, test } from 'vitest';
import { Site } from './helpers.js';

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
