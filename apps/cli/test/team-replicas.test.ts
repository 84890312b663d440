// Two replicas of `serve --all`, each with its own copy of the home, on one PostgreSQL. The tests run in order.
import { cpSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { noPostgres, useCluster } from '../../../packages/store/test/support/cluster.js';
import { full } from '../../../test/full.js';
import { Authorization, MACHINE } from './remote/authorization.ts';
import { onSdk2 } from './remote/servers.ts';
import { probe, SET_UP_MS, Team } from './team.ts';

const servers = {
  notes: probe({
    chart: { max_calls: 2 },
    greeting: { marks: ['private'] },
    pid: true,
    count: { ask: true },
  }),
  mail: probe({ chart: { refuse_after: ['private'] } }),
};

describe.skipIf(noPostgres || !full)('two replicas', () => {
  const cluster = useCluster();
  let [team, one, two, first, second, mail, authorization, tracker] = [];
  const codesOf = async (tool, ...hosts) => {
    const codes = [];
    for (const host of hosts) codes.push((await host.call(tool)).code);
    return codes;
  };
  function copyHome(replica) {
    const filter = (path) => !path.endsWith('user.jwk');
    for (const part of ['keys', 'trust.json', 'applied.json'])
      cpSync(team.path('home', part), team.path(replica, part), { recursive: true, filter });
  }

  beforeAll(async () => {
    team = await Team.of(['ann'], { env: { ACTECT_POSTGRES_URL: cluster.url } });
    authorization = await Authorization.start();
    tracker = await onSdk2(authorization);
    servers.tracker = { url: tracker.url, policy: { version: 2, tools: { count: true } } };
    await team.offer(servers);
    const start = (replica) => {
      copyHome(replica);
      return team.serve('--all', '--home', replica);
    };
    [one, two] = await Promise.all(['one', 'two'].map(start));
    const hosts = [
      team.hostOf('ann', one, 'notes'),
      team.hostOf('ann', two, 'notes', '--hold', '0'),
      team.hostOf('ann', two, 'mail'),
    ];
    [first, second, mail] = await Promise.all(hosts.map((host) => host.initialize()));
  }, SET_UP_MS);

  test('share a budget', async () => {
    const spent = 'MCP_BUDGET_SPENT';
    expect(await codesOf('chart', first, second, first, second)).toEqual([
      undefined,
      undefined,
      spent,
      spent,
    ]);
  });

  test('share marks, across their servers', async () => {
    expect(await codesOf('chart', mail)).toEqual([undefined]);
    await first.call('greeting');
    expect(await codesOf('chart', mail)).toEqual(['MCP_MARKED']);
  });

  test('share an approval, which one of them uses up for both', async () => {
    await team.ok('approve', (await second.call('count')).approvalId);
    expect(await first.call('count')).toEqual({ text: '1' });
    expect(await codesOf('count', second)).toEqual(['MCP_APPROVAL_PENDING']);
  });

  test('share a pause', async () => {
    await team.ok('pause');
    expect(await codesOf('pid', first, second)).toEqual(['MCP_PAUSED', 'MCP_PAUSED']);
    await team.ok('resume');
    expect(await codesOf('pid', first, second)).toEqual([undefined, undefined]);
  });

  test('each has its own login', async () => {
    const hosts = await Promise.all([one, two].map((at) => team.hostOf('ann', at, 'tracker').initialize()));
    const secret = team.write('secret.txt', MACHINE.secret);
    const client = ['--client-credentials', '--client-id', MACHINE.id, '--client-secret-file', secret];
    await team.ok('login', 'tracker', ...client, '--home', 'one');
    expect(await codesOf('count', ...hosts)).toEqual([undefined, 'MCP_LOGIN_REQUIRED']);
    await team.ok('login', 'tracker', ...client, '--home', 'two');
    expect(await codesOf('count', ...hosts)).toEqual([undefined, undefined]);
    const calls = tracker.heard.filter((headers) => headers.authorization && headers['content-type']);
    expect([...new Set(calls.map((headers) => headers.authorization))]).toEqual(
      [0, 1].map((index) => `Bearer ${authorization.tokens[index]}`),
    );
    await team.ok('login', 'tracker', '--forget', '--home', 'one');
    expect(await codesOf('count', ...hosts)).toEqual(['MCP_LOGIN_REQUIRED', undefined]);
    await Promise.all(hosts.map((host) => host.close()));
  });

  test('one that lacks the latest `apply` refuses the replaced mandate, until it gets the copy', async () => {
    await team.offer({ ...servers, notes: probe({ pid: true }) });
    copyHome('one');
    expect(await codesOf('pid', first, second)).toEqual([undefined, 'MCP_MANDATE_REVOKED']);
    copyHome('two');
    expect(await codesOf('pid', second)).toEqual([undefined]);
  });

  test('write one ledger, which verifies', async () => {
    await Promise.all([first, second, mail].map((host) => host.close()));
    await team.ok('checkpoint');
    expect((await team.json('verify')).status).toBe('verified');
  });
});
