// For the command, which depends on one exact version of this package. Not public API.
export { type BridgeLimits, Bridges } from './http/bridges.js';
export { type Backend, Gateway, type GatewayOptions } from './http/gateway.js';
export { upstreamBackend } from './http/proxy.js';
export { listTools, type Tool } from './list-tools.js';
export { oversizedReply, requestId } from './messages.js';
export type { Reporter } from './report.js';
export { LineSplitter, OversizedLine, readLines, writeLine } from './stdio/lines.js';
export { Window } from './stdio/window.js';
export { assertStartable } from './upstream/child.js';
export { isLoopback, sendHttp } from './upstream/http-client.js';
export { StdioServer } from './upstream/process.js';
export { RemoteServer } from './upstream/url.js';
export { within } from './within.js';
