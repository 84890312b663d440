// OpenTelemetry's SDK behind the instruments of the guard. Its exporters read the other OTEL_ variables themselves.
import { createServer, type Server } from 'node:http';
import { metrics } from '@opentelemetry/api';
import { getNumberFromEnv, setGlobalErrorHandler } from '@opentelemetry/core';
import { OTLPMetricExporter as JsonMetrics } from '@opentelemetry/exporter-metrics-otlp-http';
import { OTLPMetricExporter as ProtobufMetrics } from '@opentelemetry/exporter-metrics-otlp-proto';
import { PrometheusExporter } from '@opentelemetry/exporter-prometheus';
import { OTLPTraceExporter as JsonTraces } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufTraces } from '@opentelemetry/exporter-trace-otlp-proto';
import {
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
} from '@opentelemetry/resources';
import { MeterProvider, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { type Address, listenOn } from '../http/gateway.js';
import type { Reporter } from '../report.js';
import { proxyAgentFor } from '../upstream/proxies.js';
import { within } from '../within.js';
import type { Export, Telemetry, TelemetryOptions } from './telemetry.js';

const EXPORTERS = {
  'http/protobuf': { Traces: ProtobufTraces, Metrics: ProtobufMetrics },
  'http/json': { Traces: JsonTraces, Metrics: JsonMetrics },
};

const SECONDS_TO_FLUSH = 3;
const MS_BETWEEN_NOTES = 60_000;

export async function startSdk(
  { metrics: address, version, reporter }: TelemetryOptions,
  otlp: { readonly traces?: Export; readonly metrics?: Export },
): Promise<Telemetry> {
  noteFailures(reporter);
  // Without an id of its own, one replica's counters would be taken for another's.
  const own = {
    'service.name': 'actect',
    'service.version': version,
    'service.instance.id': crypto.randomUUID(),
  };
  const resource = defaultResource()
    .merge(resourceFromAttributes(own))
    .merge(detectResources({ detectors: [envDetector] }));

  const scraped = address && (await serveScrapes(address, reporter));
  const readers = [scraped?.reader, otlp.metrics && pushingReader(otlp.metrics)].filter((reader) => !!reader);
  const meters = new MeterProvider({ resource, readers });
  metrics.setGlobalMeterProvider(meters);
  const spanProcessors = otlp.traces && [
    new BatchSpanProcessor(new EXPORTERS[otlp.traces.protocol].Traces(wayTo(otlp.traces))),
  ];
  const tracers = spanProcessors && new NodeTracerProvider({ resource, spanProcessors });
  tracers?.register();

  return {
    watchServers(read) {
      const description = 'Whether a server of actect.yaml is being served';
      const gauge = metrics
        .getMeter('@actect/gateway')
        .createObservableGauge('actect.server.up', { description });
      gauge.addCallback((result) => {
        for (const [audience, isUp] of read()) result.observe(Number(isUp), { 'actect.audience': audience });
      });
    },
    async close() {
      scraped?.server.close().closeAllConnections();
      await within(SECONDS_TO_FLUSH, Promise.allSettled([meters.shutdown(), tracers?.shutdown()]));
    },
  };
}

async function serveScrapes(
  address: Address,
  reporter: Reporter,
): Promise<{ reader: PrometheusExporter; server: Server }> {
  const reader = new PrometheusExporter({ preventServerStart: true });
  const server = createServer((request, response) => {
    if (request.url?.split('?')[0] === '/metrics') reader.getMetricsRequestHandler(request, response);
    else response.writeHead(404).end('The metrics are at /metrics\n');
  });
  reporter.note(`metrics are at ${await listenOn(server, address, reporter, 'metrics')}/metrics`);
  return { reader, server };
}

/** The reader does not look at these two variables itself. The defaults are the standard's. */
function pushingReader(way: Export): PeriodicExportingMetricReader {
  const milliseconds = (name: string) => Math.max(getNumberFromEnv(`OTEL_METRIC_EXPORT_${name}`) ?? 0, 0);
  const exportIntervalMillis = milliseconds('INTERVAL') || 60_000;
  return new PeriodicExportingMetricReader({
    exporter: new EXPORTERS[way.protocol].Metrics(wayTo(way)),
    exportIntervalMillis,
    exportTimeoutMillis: Math.min(milliseconds('TIMEOUT') || 30_000, exportIntervalMillis),
  });
}

/** Without a proxy the exporter keeps its own agent, which reads the variables for certificates. */
function wayTo({ endpoint }: Export) {
  const agent = proxyAgentFor(endpoint);
  // Each export reports a proxy that cannot be used.
  agent?.catch(() => {});
  return { httpAgentOptions: agent && (() => agent) };
}

/** By default the SDK loses data without a word. A collector that is down fails every export, so not each is noted. */
function noteFailures({ note }: Reporter): void {
  let notedAt = Number.NEGATIVE_INFINITY;
  setGlobalErrorHandler((error) => {
    if (performance.now() - notedAt < MS_BETWEEN_NOTES) return;
    notedAt = performance.now();
    const reason = typeof error === 'string' ? error : error.message || error.code;
    note(`telemetry was not exported: ${reason}; check the collector and OTEL_EXPORTER_OTLP_ENDPOINT`);
  });
}
