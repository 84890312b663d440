// A clock that is corrected between commands, and the times at which keys retire.
import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { Host, PROBE, Site, start } from './helpers.js';

const hasFaketime = spawnSync('faketime', ['-f', '+0', 'true']).status === 0;

test.runIf(hasFaketime)('a ledger verifies after a fast clock is corrected', async () => {
  const site = await Site.create();
  await site.grant('m.act', '--allow', 'count');
  // faketime reads this file at every look at the clock, so the test can correct it under a running guard.
  const setClock = (offset) => site.write('clock', offset);
  const env = {
    ...site.env,
    FAKETIME_TIMESTAMP_FILE: setClock('+45'),
    FAKETIME_NO_CACHE: '1',
    FAKETIME_DONT_FAKE_MONOTONIC: '1',
  };
  const guard = site.command('guard', '--mandate', 'm.act', '--', ...PROBE);
  const command = ['faketime', '-m', '-f', '+0', 'env', '-u', 'FAKETIME', ...guard];
  const host = await new Host(start(command, { cwd: site.folder, env })).initialize();
  for (const offset of ['+45', '+0', '+280', '+0']) {
    setClock(offset);
    expect((await host.call('count')).code).toBeUndefined();
  }
  await host.close();
  const verdict = async () => {
    const { status, findings } = await site.json('verify');
    return [status, ...findings.map(({ code }) => code)];
  };
  const expected = ['verified', 'AUDIT_TIME_REVERSED', 'AUDIT_TIME_REVERSED'];
  expect(await verdict()).toEqual(expected);

  // Each of these now retires before the date of a call that rests on the key.
  await site.ok('revoke', 'm.act');
  await site.ok('rotate', 'log', '--grace', '0s');
  await site.ok('rotate', 'agent', '--grace', '0s');
  await site.ok('trust', 'remove', 'user');
  expect(new Set(await verdict())).toEqual(new Set(expected));
  await site.ok('trust', 'export', '--out', 't.json');
  await site.ok('verify', 'home/ledger.jsonl', '--trust', 't.json');
  for (const { notAfter = 0 } of await site.json('trust', 'list'))
    expect(notAfter).toBeLessThanOrEqual(Date.now() / 1000);
});

test('rotate gives the time at which the old key really ends', async () => {
  const site = await Site.create();
  const endOf = async (name) => {
    const { notAfter } = (await site.json('trust', 'list')).find(({ owner }) => owner === `${name}@test`);
    return new Date(notAfter * 1000).toISOString().replace('.000', '');
  };
  expect(await site.ok('rotate', 'user')).toContain(`retires at ${await endOf('user')}`);
  await site.ok('trust', 'remove', 'agent');
  expect(await site.ok('rotate', 'agent')).toContain(`retired at ${await endOf('agent')}`);
  await site.ok('trust', 'remove', 'server', '--compromised');
  expect(await site.ok('rotate', 'server')).toMatch(/Nothing that \S+ signed verifies/);
});
