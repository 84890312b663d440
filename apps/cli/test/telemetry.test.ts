// `serve` under a Prometheus scrape, and with a collector on loopback.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { beforeAll, describe, expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import { atEnd, eventually, PROBE, Site } from './helpers.ts';
import { LIST_LOADED, librariesIn } from './loaded.ts';
import { probe, SET_UP_MS, Team } from './team.ts';

async function startCollector(status = 200) {
  const posts = [];
  const server = createServer(async (request, response) => {
    posts.push({ path: request.url, headers: request.headers, body: await buffer(request) });
    response.writeHead(status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => server.close().closeAllConnections());
  return { posts, url: `http://127.0.0.1:${server.address().port}` };
}

const attributesOf = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

describe('serve --all', () => {
  const traceId = 'ab'.repeat(16);
  let [gateway, collector, scrape] = [];

  beforeAll(async () => {
    collector = await startCollector();
    const env = {
      OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
      OTEL_EXPORTER_OTLP_HEADERS: 'x-team=office',
      OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'http/json',
      OTEL_SERVICE_NAME: 'tools',
    };
    const team = await Team.of(['ann'], { env });
    await team.offer({
      docs: probe({ search_nodes: true }, { mode: 'observe' }),
      broken: { command: ['no-such-program'], mode: 'observe' },
    });
    gateway = await team.serve('--all', '--metrics', '127.0.0.1:0');
    const host = await team.hostOf('ann', gateway, 'docs').initialize();
    const _meta = { traceparent: `00-${traceId}-${'cd'.repeat(8)}-01` };
    await host.request('tools/call', { name: 'search_nodes', arguments: { query: 'hunter2' }, _meta });
    await host.call('chart');
    await host.request('prompts/get', { name: 'invented' });
    for (const name of ['docs', 'invented']) await fetch(`${gateway.url}${name}/mcp`, { method: 'POST' });
    await host.close();
    scrape = await fetch(/metrics are at (\S+)/.exec(gateway.stderr)[1]);
  }, SET_UP_MS);

  test('a scrape tells the servers apart, and has no label that a caller chose', async () => {
    expect(scrape.headers.get('content-type')).toContain('text/plain');
    const text = await scrape.text();
    const sample = (name, ...labels) =>
      text
        .split('\n')
        .filter((line) => line.startsWith(`${name}{`) && labels.every((label) => line.includes(label)))
        .map((line) => Number(line.split(' ').at(-1)));
    const docs = 'actect_audience="server/docs@office"';
    expect([sample('actect_server_up', docs), sample('actect_server_up', 'server/broken')]).toEqual([
      [1],
      [0],
    ]);
    expect(sample('mcp_server_operation_duration_count', docs, 'gen_ai_tool_name="search_nodes"')).toEqual([
      1,
    ]);
    expect(
      sample('actect_guard_decisions_total', docs, 'ACT_ACTION_NOT_GRANTED', 'enforced="false"'),
    ).toEqual([2]);
    expect(sample('actect_guard_rejections_total', docs, 'MCP_MANDATE_MISSING')).toEqual([1]);
    expect(text).not.toMatch(/chart|invented|hunter2|agent@ann/);
  });

  test('the public address has no metrics', async () => {
    expect((await fetch(`${gateway.url}metrics`)).status).toBe(404);
  });

  test('by the time that it has stopped, the collector has its spans and metrics', async () => {
    gateway.child.kill('SIGTERM');
    expect(await gateway.exited).toBe(0);
    const postsTo = (path) => collector.posts.filter((post) => post.path === path);
    const batches = postsTo('/v1/traces').flatMap(({ body }) => JSON.parse(body).resourceSpans);
    const spans = batches.flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans));
    const call = spans.find(({ name }) => name === 'tools/call search_nodes');
    expect([call.traceId, attributesOf(call), attributesOf(batches[0].resource)]).toMatchObject([
      traceId,
      {
        'actect.subject': 'agent@ann',
        'actect.audience': 'server/docs@office',
        'actect.outcome': 'succeeded',
      },
      { 'service.name': 'tools' },
    ]);
    const { headers, body } = postsTo('/v1/metrics').at(-1);
    expect(headers).toMatchObject({ 'content-type': 'application/x-protobuf', 'x-team': 'office' });
    expect(body.includes('actect.guard.decisions')).toBe(true);
    expect(collector.posts.filter((post) => post.body.includes('hunter2'))).toEqual([]);
  });
});

test.runIf(full)(
  'a collector behind a proxy that refuses, or a protocol that we lack, is noted and holds up no call',
  async () => {
    const collector = await startCollector(401);
    const env = {
      ...{ http_proxy: collector.url, no_proxy: '', NO_PROXY: '' },
      OTEL_EXPORTER_OTLP_ENDPOINT: 'http://collector.invalid',
      OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'grpc',
      OTEL_METRIC_EXPORT_INTERVAL: '500',
    };
    const site = await Site.create({ env });
    await site.grant('m.act', '--allow', 'count');
    const host = await (await site.host('serve', 'm.act', PROBE)).initialize();
    expect(host.gateway.stderr).toContain('traces are NOT exported over "grpc"');
    await eventually(() => expect(collector.posts.length).toBeGreaterThan(1));
    expect(collector.posts[0].path).toBe('http://collector.invalid/v1/metrics');
    expect(host.gateway.stderr.match(/telemetry was not exported/g)).toHaveLength(1);
    expect(await host.call('count')).toEqual({ text: '1' });
  },
);

test.runIf(full)('only a gateway that exports loads the SDK', async () => {
  const site = await Site.create();
  site.env.NODE_OPTIONS = LIST_LOADED;
  async function loadsSdk(...flags) {
    const gateway = await site.serve('--all', ...flags);
    gateway.child.kill('SIGTERM');
    await gateway.exited;
    return librariesIn(gateway.stderr).includes('@opentelemetry/sdk-metrics');
  }
  expect([await loadsSdk(), await loadsSdk('--metrics', '127.0.0.1:0')]).toEqual([false, true]);
});
