// For the command, which depends on one exact version of this package. Not public API.
export { type BridgeLimits, Bridges } from './http/bridges.js';
export { type Backend, Gateway, type GatewayOptions, listenOn, type Routes } from './http/gateway.js';
export { proxyTo } from './http/proxy.js';
export { oneServer, type RouteOptions, type SideEndpoint } from './http/routes.js';
export { pathOfServer, ServerSet } from './http/server-set.js';
export { listTools, type ServerListing, type Tool } from './list-tools.js';
export { type NoticeSettings, Notifier } from './notices/notifier.js';
export type { Reporter } from './report.js';
export { relayStdio } from './stdio/front.js';
export { LineSplitter, OversizedLine } from './stdio/lines.js';
export { assertStartable } from './upstream/child.js';
export { endpointAt, isLoopback, sendHttp } from './upstream/http-client.js';
export { processUpstream } from './upstream/process.js';
export { urlUpstream } from './upstream/url.js';
