// What only `actect guard` does. What every relay does is in relays.test.ts.
import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { eventually, isAlive, PROBE, Site } from './helpers.js';

let site: Site;
beforeAll(async () => {
  site = await Site.create();
  await site.grant('m.act', '--allow-all', '--', ...PROBE);
});

describe('guard', () => {
  const open = async (mandate = 'm.act', flags = []) =>
    (await site.host('guard', mandate, PROBE, flags)).initialize();

  test.concurrent.for(['SIGTERM', 'SIGKILL', 'the end of its input'])(
    'leaves no process behind after %s',
    async (cause) => {
      const host = await open();
      const pids = JSON.parse((await host.call('dig_in')).text);
      if (cause.startsWith('SIG')) host.run.child.kill(cause);
      else host.run.child.stdin.end();
      expect(await host.run.exited).toBe(cause === 'SIGKILL' ? null : 0);
      expect(host.run.stderr).toContain('probe got SIGTERM');
      await eventually(() => expect(pids.filter(isAlive)).toEqual([]));
    },
  );

  test('answers what was piped in before its input ended', async () => {
    const host = await site.host('guard', 'm.act', PROBE);
    const reply = host.call('slow', { ms: 300, say: 'late' });
    expect(await host.close()).toBe(0);
    expect((await reply).text).toBe('late');
  });

  test('gives up on a program that prints only junk', async () => {
    const program = [process.execPath, '-e', 'console.log("usage"); process.stdin.resume()'];
    const host = await site.host('guard', 'm.act', program, ['--junk-timeout', '1s']);
    await eventually(() => expect(host.run.stderr).toContain('the line is dropped'));
    expect((await host.call('count')).text).toContain('printed only what is not JSON-RPC');
  });

  test('names a program that cannot be started', async () => {
    const { code, stdout, stderr } = await site.run('guard', '--mandate', 'm.act', '--', './no-such-server');
    expect([code, stdout]).toEqual([2, '']);
    expect(stderr).toMatch(/cannot start "\.\/no-such-server".*CLI_SERVER_UNSTARTABLE/);
  });

  test('several share a home, and with it a budget and one chain', async () => {
    await site.grant('five.act', '--allow', 'count', '--max-calls', '5');
    const hosts = await Promise.all([open('five.act'), open('five.act')]);
    const replies = await Promise.all(hosts.flatMap((host) => [1, 2, 3, 4].map(() => host.call('count'))));
    expect(replies.map(({ code }) => code ?? 'ran').sort()).toEqual([
      ...Array(3).fill('MCP_BUDGET_SPENT'),
      ...Array(5).fill('ran'),
    ]);
    await Promise.all(hosts.map((host) => host.close()));
  });

  test('an expired mandate says how to renew it, and that works without a restart', async () => {
    await site.grant('brief.act', '--allow', 'count', '--ttl', '1s');
    const host = await site.host('guard', 'brief.act', PROBE);
    await eventually(async () =>
      expect((await host.call('count')).text).toContain(`actect renew ${site.path('brief.act')}`),
    );
    await site.ok('renew', 'brief.act', '--ttl', '1h');
    expect((await host.call('count')).code).toBeUndefined();
    site.write('brief.act', 'oops');
    expect((await host.call('count')).code).toBe('CLI_FILE_MALFORMED');
  });

  test('refuses at once a mandate for another server, and takes it under that --aud', async () => {
    await site.grant('other.act', '--allow', 'count', '--aud', 'files');
    const refused = await site.run('guard', '--mandate', 'other.act', '--', ...PROBE);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/give --aud.*ACT_AUDIENCE/) });
    const host = await open('other.act', ['--aud', 'files', '--observe', '--keep-requests', '1h']);
    expect((await host.call('line', { kept: 'by-choice' })).text).toContain('by-choice');
    await host.close();
    expect(await site.log('-n', '1', '--tool', 'line')).toMatchObject([
      { tool: 'line', enforced: false, refusal: { code: 'ACT_ACTION_NOT_GRANTED' } },
    ]);
    expect(readFileSync(`${site.home}/state.db`, 'latin1')).toContain('by-choice');
  });

  test('carries on through the rotation of every key, and stops when one is compromised', async () => {
    const host = await open();
    const follower = site.start('log', '--follow', '--tool', 'pid');
    for (const name of ['agent', 'server', 'user', 'log']) await site.ok('rotate', name);
    expect((await host.call('pid')).code).toBeUndefined();
    await eventually(() => expect(follower.stdout).toMatch(/succeeded +agent@test +pid/));
    await site.ok('checkpoint', '--out', 'sealed');
    expect(await site.json('inspect', 'sealed')).toMatchObject([{ kind: 'checkpoint', status: 'valid' }]);
    expect(await site.ok('verify', '--checkpoint', 'sealed')).toContain('log@test');

    await site.ok('trust', 'remove', 'user', '--compromised');
    expect((await host.call('pid')).code).toBe('ACT_KEY_COMPROMISED');
    expect(await host.close(), host.run.stderr).toBe(0);
  });
});
