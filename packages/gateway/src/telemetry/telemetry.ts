// Decides where a gateway's metrics and spans go. OpenTelemetry's SDK is loaded only if they go somewhere.
import { quote } from '@actect/core/internal';
import type { Address } from '../http/gateway.js';
import type { Reporter } from '../report.js';

const PROTOCOLS = ['http/protobuf', 'http/json'] as const;
export type Protocol = (typeof PROTOCOLS)[number];

/** How one signal reaches its collector. */
export interface Export {
  readonly protocol: Protocol;
  readonly endpoint: URL;
}

export interface TelemetryOptions {
  /** Where Prometheus scrapes. It is never the address that callers use. */
  readonly metrics?: Address;
  readonly version: string;
  readonly reporter: Reporter;
}

export interface Telemetry {
  /** `read` says for each server, by its audience, whether it is being served. */
  watchServers(read: () => [audience: string, isUp: boolean][]): void;
  /** Sends what is left, but does not wait long for a collector that is gone. */
  close(): Promise<void>;
}

/** Must come before any guard is made, since a guard takes its instruments when it starts. */
export async function startTelemetry(options: TelemetryOptions): Promise<Telemetry> {
  const otlp = {
    traces: exportOf('TRACES', options.reporter),
    metrics: exportOf('METRICS', options.reporter),
  };
  if (!options.metrics && !otlp.traces && !otlp.metrics) return { watchServers() {}, async close() {} };
  return (await import('./sdk.js')).startSdk(options, otlp);
}

/**
 * How a signal is exported, if it is. The standard sends to localhost unless told otherwise, and we send nothing unless
 * asked. What we cannot do is only noted, since the variables may be meant for a server that inherits them.
 */
function exportOf(signal: 'TRACES' | 'METRICS', { note }: Reporter): Export | undefined {
  const variable = (name: string) => process.env[`OTEL_${name}`]?.trim().toLowerCase() || undefined;
  const setting = (name: string) =>
    variable(`EXPORTER_OTLP_${signal}_${name}`) ?? variable(`EXPORTER_OTLP_${name}`);
  const exporters = variable(`${signal}_EXPORTER`)?.split(/ *, */) ?? [setting('ENDPOINT') ? 'otlp' : 'none'];
  if (variable('SDK_DISABLED') === 'true') return undefined;
  for (const exporter of exporters.filter((name) => name !== 'otlp' && name !== 'none'))
    note(`${quote(exporter)} in OTEL_${signal}_EXPORTER is ignored; the choices are "otlp" and "none"`);
  if (!exporters.includes('otlp')) return undefined;
  const asked = setting('PROTOCOL') ?? 'http/protobuf';
  const protocol = PROTOCOLS.find((known) => known === asked);
  const endpoint = setting('ENDPOINT') ?? 'http://localhost:4318';
  // The SDK would send to localhost in place of an endpoint that it cannot read. The text may hold a password.
  const isUrl = /^https?:\/\//.test(endpoint) && URL.canParse(endpoint);
  if (protocol && isUrl) return { protocol, endpoint: new URL(endpoint) };
  const fault = protocol
    ? ', since OTEL_EXPORTER_OTLP_ENDPOINT is no URL that begins http:// or https://'
    : ` over ${quote(asked)}; set OTEL_EXPORTER_OTLP_PROTOCOL to ${PROTOCOLS.join(' or ')}`;
  note(`${signal.toLowerCase()} are NOT exported${fault}`);
  return undefined;
}
