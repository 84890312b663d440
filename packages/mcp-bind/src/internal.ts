// Shared with the audit and the command, which depend on one exact version of this package. Not public API.
export { readStatement } from './evidence/receipt.js';
export { readText, sourceOf } from './http/body.js';
export { chargeBudget, checkBudget } from './state/budgets.js';
export type { Spending } from './state/rows.js';
export { isPlumbing } from './wire/actions.js';
export { assertBindings, verifyCallToken, workloadKeys } from './wire/call-token.js';
export { EventSplitter, formatEvent, isEventStream } from './wire/event-stream.js';
export { chainDigest, identityOf } from './wire/identity.js';
export { editJson, setJson } from './wire/json-edit.js';
export { GATEWAY_EXTENSION } from './wire/names.js';
export { errorReply, parseServerMessage, replyId } from './wire/reply.js';
