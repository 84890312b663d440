// Shared with the gateway, the home and the benchmarks, which depend on one exact version of this package. Not public API.

export { type BodySource, readText, sourceOf, streamOf } from '@actect/guard/internal';
export { authenticate } from './guard/authentication.js';
export { servicesOf } from './guard/guard.js';
export type { Sighting } from './guard/pins.js';
export type { HttpChecks } from './http/receive.js';
export { isPlumbing } from './wire/actions.js';
export { keptCall } from './wire/call.js';
export { type Definition, instructionsDefinition, toolDefinition } from './wire/definition.js';
export { fieldOf, formatEvent, isEventStream, readEvents } from './wire/event-stream.js';
export { WAIT } from './wire/hold.js';
export { setJson } from './wire/json-edit.js';
export { cancellation, isRequestId, type RequestId } from './wire/message.js';
export { PROTOCOL_VERSION_KEY } from './wire/names.js';
export type { ServerMessage } from './wire/reply.js';
export { errorReply, parseServerMessage, replyId } from './wire/reply.js';
export { type Ask, introductionIn, isListingId, refusalIn, toolPages } from './wire/tool-pages.js';
