import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { noPostgres, PASSWORD, useCluster } from '../../../packages/store/test/support/cluster.js';
import { eventually, type Host, PROBE, Site } from './helpers.js';

describe.skipIf(noPostgres)('two gateways on one PostgreSQL', () => {
  const cluster = useCluster();
  let site: Site;
  let hosts: Host[];

  test('share a budget, and keep its password from the server', async () => {
    site = await Site.create({ env: { ACTECT_POSTGRES_URL: cluster.url } });
    await site.grant('m.act', '--allow', 'surroundings', '--ask', 'count', '--max-calls', '3');
    const open = async () => (await site.host('serve', 'm.act', PROBE)).initialize();
    hosts = await Promise.all([open(), open()]);
    for (const host of hosts) expect((await host.call('surroundings')).text).toMatch(/PATH/);
    expect(hosts[0].run.stdout).not.toContain(PASSWORD);
    expect(['state.db', 'ledger.jsonl'].filter((name) => existsSync(`${site.home}/${name}`))).toEqual([]);
  });

  test('share approvals and one ledger', async () => {
    const follower = site.start('log', '--follow');
    await site.ok('approve', (await hosts[0].call('count')).approvalId);
    expect((await hosts[1].call('count')).text).toBe('1');
    expect((await hosts[0].call('surroundings')).code).toBe('MCP_BUDGET_SPENT');
    await eventually(() =>
      expect(follower.stdout).toMatch(/pending.*approved.*succeeded.*MCP_BUDGET_SPENT/s),
    );
    expect(await site.ok('checkpoint')).toMatch(/^postgres-log@test\n/);
  });

  test('refuse calls and report ill health when it is gone', async () => {
    await cluster.crash();
    expect((await hosts[0].call('surroundings')).code).toBe('MCP_STORE_UNAVAILABLE');
    expect((await fetch(new URL('/healthz', hosts[0].gateway.url))).status).toBe(503);
    expect(hosts[0].gateway.stderr).not.toContain(PASSWORD);
  });
});
