import { ActectError } from '@actect/core';

/** The message is not one that the guard will read. */
type MessageCode =
  | 'MCP_MESSAGE_TOO_LARGE'
  | 'MCP_MESSAGE_TOO_SLOW'
  | 'MCP_MESSAGE_MALFORMED'
  | 'MCP_MESSAGE_BATCH'
  | 'MCP_MESSAGE_AMBIGUOUS'
  | 'MCP_METHOD_UNKNOWN'
  | 'MCP_HTTP_METHOD'
  | 'MCP_CONTENT_TYPE'
  | 'MCP_HEADER_MISMATCH';

/** The request does not prove who sent it, and under which mandate. */
type AuthenticationCode =
  | 'MCP_MANDATE_MISSING'
  | 'MCP_ECT_MISSING'
  | 'MCP_SIGNER_MISMATCH'
  | 'MCP_SIGNATURE_AUDIENCE'
  | 'MCP_BINDING_BODY'
  | 'MCP_BINDING_ACTION'
  | 'MCP_BINDING_SUBJECT'
  | 'MCP_BINDING_MANDATE'
  | 'MCP_BINDING_CHAIN'
  | 'MCP_SIGNED_RESPONSE_UNSUPPORTED'
  | 'MCP_REPLAY'
  /** All that the sender of such a request is told. */
  | 'MCP_NOT_AUTHENTICATED';

/** The caller is known, and the call is not allowed. */
type RefusalCode =
  | 'MCP_MANDATE_CONFLICT'
  | 'MCP_MANDATE_REVOKED'
  | 'MCP_SESSION_UNKNOWN'
  | 'MCP_TASK_UNKNOWN'
  | 'MCP_CONTINUATION_UNKNOWN'
  | 'MCP_REQUEST_ID_IN_USE'
  | 'MCP_INPUT_NOT_GRANTED'
  | 'MCP_PATH_ESCAPES'
  | 'MCP_PATH_PROTECTED'
  | 'MCP_BUDGET_SPENT'
  | 'MCP_RATE_EXCEEDED'
  | 'MCP_APPROVAL_PENDING'
  | 'MCP_APPROVAL_DENIED'
  | 'MCP_QUOTA_EXCEEDED';

/** The guard, or the server behind it, could not do its part. */
type FailureCode =
  | 'MCP_STORE_UNAVAILABLE'
  | 'MCP_LEDGER_UNAVAILABLE'
  | 'MCP_GUARD_CLOSED'
  | 'MCP_GUARD_FAILED'
  | 'MCP_UPSTREAM_FAILED';

type SignerCode =
  | 'MCP_HEADERS_TOO_LARGE'
  | 'MCP_REDIRECTED'
  | 'MCP_RECEIPT_MISSING'
  | 'MCP_RECEIPT_INVALID'
  | 'MCP_RECEIPT_WRONG_CALL'
  | 'MCP_RECEIPT_WRONG_RESULT'
  /** A warning: the reply is passed on. */
  | 'MCP_RECEIPT_UNCOVERED';

type OversightCode =
  | 'MCP_APPROVAL_INVALID'
  | 'MCP_APPROVAL_EXPIRED'
  | 'MCP_APPROVAL_WRONG_CALL'
  | 'MCP_APPROVAL_WRONG_APPROVER'
  | 'MCP_APPROVAL_UNKNOWN'
  | 'MCP_REVOCATION_INVALID'
  | 'MCP_REVOCATION_WRONG_MANDATE'
  | 'MCP_REVOCATION_WRONG_REVOKER';

type SetupCode = 'MCP_OPTIONS' | 'MCP_TRUST_MALFORMED' | 'MCP_EVIDENCE_MALFORMED' | 'MCP_EVIDENCE_VERSION';

export type McpBindErrorCode =
  MessageCode | AuthenticationCode | RefusalCode | FailureCode | SignerCode | OversightCode | SetupCode;

export class McpBindError extends ActectError<McpBindErrorCode> {
  override readonly name = 'McpBindError';
}

/** The packages that judge requests. Any other code comes from a store, a ledger, a signer or the application. */
const JUDGED = /^(JSON|ACT|ECT|SIG|WIMSE|WIT|MCP)_/;
const OWN_FAULT =
  /_OPTIONS$|^ECT_GRAPH_FULL$|^MCP_(STORE_UNAVAILABLE|LEDGER_UNAVAILABLE|GUARD_FAILED|UPSTREAM_FAILED|TRUST_MALFORMED)$/;

/** Whether a request was turned away for what it is, and not because something on this side is broken. */
export function isRequestFault({ code }: ActectError): boolean {
  return JUDGED.test(code) && !OWN_FAULT.test(code);
}

/** Calls a user's hook. If that fails too there is nobody left to tell, and the call must still be ended. */
export function tell(hook: ((error: ActectError) => unknown) | undefined, error: ActectError): void {
  (async () => hook?.(error))().catch(() => {});
}
