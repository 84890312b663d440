// Shared with the audit, the command and the benchmarks, which depend on one exact version of this package. Not public API.

export type { RebuildCause } from './evidence/format.js';
export { OUTCOMES } from './evidence/format.js';
export { coversReply, readStatement } from './evidence/receipt.js';
export { checkStanding } from './guard/admission.js';
export { authenticate } from './guard/authentication.js';
export { servicesOf } from './guard/guard.js';
export { type BodySource, readText, sourceOf, streamOf } from './http/body.js';
export type { HttpChecks } from './http/receive.js';
export { renewalOf } from './oversight/renewal.js';
export { assertLedgerIsWhole } from './projection/followed-ledger.js';
export { Projection } from './projection/projection.js';
export { openingEvents, salvage } from './projection/successor.js';
export { linkOf, standingKeys } from './state/mandate-rows.js';
export { getRow, rowKeys } from './state/rows.js';
export type { RebuildingTransaction } from './state/store.js';
export { ROLES, type Role } from './trust.js';
export { isPlumbing } from './wire/actions.js';
export { assertBindings, verifyCallToken, workloadKeys } from './wire/call-token.js';
export { fieldOf, formatEvent, isEventStream, readEvents } from './wire/event-stream.js';
export { chainDigest, decodeHeld, identityOf } from './wire/identity.js';
export { setJson } from './wire/json-edit.js';
export {
  DEFAULT_MAX_HEADER_TOKEN_BYTES,
  DEFAULT_MAX_MESSAGE_BYTES,
  RECEIPT_ALLOWANCE,
} from './wire/limits.js';
export { asObject, cancellation, isRequestId, type RequestId } from './wire/message.js';
export { GATEWAY_EXTENSION, PROTOCOL_VERSION_KEY } from './wire/names.js';
export type { ServerMessage } from './wire/reply.js';
export { errorReply, parseServerMessage, replyId } from './wire/reply.js';
