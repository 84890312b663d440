// For the bindings, the stores, the audit and the home, which depend on one exact version of this package. Not public API.

export { type CallToDecide, decideCall, type Facts, type Ruling } from './decide.js';
export { malformed, tell, tooLarge } from './errors.js';
export {
  EVENTS_IN_AN_ENTRY,
  OUTCOMES,
  type RebuildCause,
  type ReplyHashes,
  type SegmentEvidence,
} from './evidence/format.js';
export { coversReply, readStatement, signReceipt, statementIn } from './evidence/receipt.js';
export { eventsOfEntry } from './evidence/recorder.js';
export { checkStanding, type ProtocolStep } from './gate/admission.js';
export { callDigest } from './gate/approval-step.js';
export { type AuthenticCall, type Authorization, authorize } from './gate/authorize.js';
export { type Caller, VerifiedCaller } from './gate/caller.js';
export type { Chain } from './gate/chains.js';
export { Gate } from './gate/gate.js';
export { checkOwnKey } from './gate/own-key.js';
export { weighTerms } from './gate/terms.js';
export { inBackground, pause } from './gate/timers.js';
export {
  type Attempt,
  Holds,
  type WaitingCall,
  type WaitOutcome,
  waitOutcomeOf,
  withdrawPatiently,
} from './hold/holds.js';
export { keptHttpCall } from './http/call.js';
export { httpGuardOn } from './http/guard.js';
export { verifyResponse } from './http/response.js';
export {
  DEFAULT_MAX_HEADER_TOKEN_BYTES,
  DEFAULT_MAX_MESSAGE_BYTES,
  MAX_KEPT_DEPTH,
  RECEIPT_ALLOWANCE,
  SMALL_MESSAGE_BYTES,
} from './limits.js';
export {
  type FactQuery,
  type GuardOptions,
  guardSettings,
  type MessageLimits,
  type Quotas,
  requireAmounts,
  requireOption,
  type ServerSettings,
} from './options.js';
export { mayAnswer } from './oversight/approval.js';
export { type DirectiveClaims, verifyDirective } from './oversight/directive.js';
export { identitiesEndedWith, renewalOf, renewedBy } from './oversight/renewal.js';
export { REVOCATION } from './oversight/revocation.js';
export { unverifiedClaims } from './oversight/statement.js';
export { waitingCalls } from './oversight/waiting.js';
export { noteUnrecorded } from './projection/anchor.js';
export { assertLedgerIsWhole } from './projection/followed-ledger.js';
export { SegmentState } from './projection/opening.js';
export { Projection } from './projection/projection.js';
export { openingEvents, salvage } from './projection/successor.js';
export { treatmentOf } from './refusals.js';
export { signRequest } from './signer/request-signing.js';
export {
  type Credentials,
  checkSignerOptions,
  type Fetch,
  type HeldMandate,
  type HeldOptions,
  Run,
  type RunCall,
  type RunOptions,
  type SignerOptions,
  witOf,
} from './signer/run.js';
export { unlessFromGuard, wrongEndpoint } from './signer/wrong-endpoint.js';
export { budgetsLeft, chargeBudget, checkBudget, isOverTotal } from './state/budgets.js';
export { CHAIN_PREFIX, type KnownRow } from './state/known-chains.js';
export { linkOf, standingKeys } from './state/mandate-rows.js';
export {
  isBefore,
  isCleared,
  type Mark,
  marksSetBy,
  readRestrictions,
  withMark,
} from './state/restrictions.js';
export {
  APPROVAL_PREFIX,
  type ApprovalRow,
  getRow,
  listRows,
  type OwnerRow,
  type Round,
  type RoundsRow,
  type RowKey,
  refuseIfUnavailable,
  rowKeys,
  type Spending,
} from './state/rows.js';
export type { RebuildingTransaction } from './state/store.js';
export { addToTally, countLive } from './state/tally.js';
export {
  type AuthenticEct,
  assertBindings,
  GATEWAY_EXTENSION,
  verifyCallToken,
  workloadKeys,
} from './tokens/call-token.js';
export { chainDigest, decodeHeld, identityOf, leafOf, rootOf } from './tokens/identity.js';
export { ROLES, type Role } from './trust.js';
export { type BodySource, bodyOf, readText, sourceOf, streamOf } from './wire/body.js';
export { SentCredentials } from './wire/credentials.js';
export type { IncomingBody } from './wire/intake.js';
export { keptFor } from './wire/kept-request.js';
export { CREDENTIAL_FIELDS, indexFields, POC } from './wire/profiles.js';
