// For the command, which depends on one exact version of this package. Not public API.
export type { HeaderSource, Login, LoginStore } from './credentials/credentials.js';
export { remoteEndpoint } from './credentials/endpoint.js';
export type { LoginOptions } from './credentials/login.js';
export { type BridgeLimits, Bridges } from './http/bridges.js';
export { type Backend, Gateway, type GatewayOptions, type Routes } from './http/gateway.js';
export { proxyTo } from './http/proxy.js';
export { oneServer, type RouteOptions, type SideEndpoint } from './http/routes.js';
export { pathOfServer, ServerSet } from './http/server-set.js';
export { listTools, type ServerListing, type Tool } from './list-tools.js';
export { type NoticeSettings, Notifier } from './notices/notifier.js';
export type { Reporter } from './report.js';
export { relayStdio } from './stdio/front.js';
export { LineSplitter, OversizedLine } from './stdio/lines.js';
export { startTelemetry, type Telemetry, type TelemetryOptions } from './telemetry/telemetry.js';
export { assertStartable } from './upstream/child.js';
export { type Endpoint, type HeaderLine, sendHttp } from './upstream/http-client.js';
export { processUpstream } from './upstream/process.js';
export type { OpenUpstream } from './upstream/upstream.js';
export { urlUpstream } from './upstream/url.js';

/** The SDK's OAuth client is large, so only what needs it loads it. */
export const loadLogin = () => import('./credentials/login.js');
