import { metrics, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { expect, test } from 'vitest';
import { createWorld, ENDPOINT, post, request, toolCall } from './world.js';

class Reader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();

function observe() {
  const reader = new Reader();
  exporter.reset();
  metrics.disable();
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  return reader;
}

test('spans and metrics follow the conventions for MCP, and hold no argument', async () => {
  const reader = observe();
  const world = await createWorld({ serve: () => ({ span: trace.getActiveSpan().spanContext().spanId }) });
  const send = world.client(await world.grant(['mcp.search']));
  const traceId = '1'.repeat(32);
  const { result } = await send(
    toolCall('search', { q: 'hunter2' }, { _meta: { traceparent: `00-${traceId}-${'2'.repeat(16)}-01` } }),
  );
  await send(toolCall('erase'));
  await world.deliver(ENDPOINT, post(toolCall('search')));

  const [allowed, refused] = exporter.getFinishedSpans();
  expect([allowed.name, allowed.kind, allowed.spanContext()]).toMatchObject([
    'tools/call search',
    SpanKind.SERVER,
    { traceId, spanId: result.span },
  ]);
  expect(allowed.attributes).toMatchObject({
    'mcp.method.name': 'tools/call',
    'gen_ai.tool.name': 'search',
    'actect.outcome': 'succeeded',
  });
  expect([refused.name, refused.attributes['error.type']]).toEqual(['tools/call', 'ACT_ACTION_NOT_GRANTED']);
  expect(JSON.stringify(allowed.attributes)).not.toContain('hunter2');

  const [{ metrics: collected }] = (await reader.collect()).resourceMetrics.scopeMetrics;
  expect(
    Object.fromEntries(collected.map(({ descriptor, dataPoints }) => [descriptor.name, dataPoints])),
  ).toMatchObject({
    'mcp.server.operation.duration': [{ value: { count: 1 } }, { value: { count: 1 } }],
    'actect.guard.decisions': [
      { attributes: { 'actect.verdict': 'allowed' }, value: 1 },
      { attributes: { 'actect.verdict': 'refused' }, value: 1 },
    ],
    'actect.guard.rejections': [{ attributes: { 'actect.code': 'MCP_MANDATE_MISSING' }, value: 1 }],
  });
});

test("a JSON-RPC error has its status code, and is an error unless it is the caller's fault", async () => {
  const reader = observe();
  const world = await createWorld({
    serve: ({ id, params: { code } }) =>
      code ? Response.json({ jsonrpc: '2.0', id, error: { code, message: '' } }) : {},
  });
  const send = world.client(await world.grant(['mcp.session.get_prompt']));
  const callerFaults = [-32700, -32600, -32601, -32602, -32002];
  for (const code of [undefined, ...callerFaults, -32603])
    await send(request('prompts/get', { name: 'greet', code }));
  await send(request('prompts/list'));

  const spans = exporter.getFinishedSpans();
  expect(
    spans.map(({ status, attributes }) => [
      attributes['rpc.status_code'],
      attributes['error.type'],
      status.code,
    ]),
  ).toEqual([
    [undefined, undefined, SpanStatusCode.UNSET],
    ...callerFaults.map((code) => [String(code), undefined, SpanStatusCode.UNSET]),
    ['-32603', '-32603', SpanStatusCode.ERROR],
    ['-31403', 'ACT_ACTION_NOT_GRANTED', SpanStatusCode.ERROR],
  ]);
  for (const span of spans.slice(0, -1))
    expect([span.name, span.attributes['gen_ai.prompt.name']]).toEqual(['prompts/get greet', 'greet']);
  const [{ metrics: collected }] = (await reader.collect()).resourceMetrics.scopeMetrics;
  const [found, unparsed] = collected[0].dataPoints.map(({ attributes }) => attributes);
  const common = {
    'actect.audience': 'server',
    'mcp.method.name': 'prompts/get',
    'network.transport': 'tcp',
  };
  expect([found, unparsed]).toEqual([
    { ...common, 'gen_ai.prompt.name': 'greet' },
    { ...common, 'rpc.status_code': '-32700' },
  ]);
});
