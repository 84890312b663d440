import { metrics, SpanKind, trace } from '@opentelemetry/api';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { expect, test } from 'vitest';
import { createWorld, ENDPOINT, post, toolCall } from './world.js';

class Reader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

test('spans and metrics follow the conventions for MCP, and hold no argument', async () => {
  const exporter = new InMemorySpanExporter();
  const reader = new Reader();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));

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
