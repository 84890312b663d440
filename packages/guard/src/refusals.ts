// The one table of codes, with how the guard treats each.

/** Why a call did not run, as the caller is told it. */
export interface Refusal {
  readonly code: string;
  /** For a person or a model. It never repeats an argument's value. */
  readonly reason: string;
  /** The depth in the chain of the mandate that refused; the root is 0. */
  readonly hop?: number;
  readonly rule?: string;
  /** What to approve, when the code is `MCP_APPROVAL_PENDING`. */
  readonly approvalId?: string;
}
/** What a code means for the guard and for whoever sent the request. */
export interface Treatment {
  /** What was wrong. A binding picks its protocol's own error by this. */
  readonly class:
    | 'message'
    | 'mandate'
    | 'signature'
    | 'token'
    | 'authority'
    | 'receipt'
    | 'failure'
    | 'setup';
  /**
   * The HTTP status of a request that is turned away undecided, and whose sender is told the cause. Without one,
   * the sender is told only that the request is not authenticated (RFC 9421 §8.3).
   */
  readonly status?: number;
  /** Whether observe mode lets a call run in spite of it. */
  readonly isWaivable?: true;
  /** Whether something on the guard's side is broken, which its operator must hear of. */
  readonly isOwnFault?: true;
}

/** The message is not one that the guard will read. */
const MESSAGE: Treatment = { class: 'message', status: 400 };
/** These three: the request does not prove who sent it, and under which mandate. */
const MANDATE: Treatment = { class: 'mandate' };
const SIGNATURE: Treatment = { class: 'signature' };
const TOKEN: Treatment = { class: 'token' };
/** The caller is known, and the call is not allowed. */
const AUTHORITY: Treatment = { class: 'authority' };
/** The same, but only for what the mandate's terms say. */
const TERMS: Treatment = { class: 'authority', isWaivable: true };
/** A client does not accept a reply. */
const RECEIPT: Treatment = { class: 'receipt' };
/** The guard, or the server behind it, could not do its part. */
const FAILURE: Treatment = { class: 'failure', isOwnFault: true };
const SETUP: Treatment = { class: 'setup', isOwnFault: true };

const OWN_CODES = {
  MCP_MESSAGE_TOO_LARGE: { ...MESSAGE, status: 413 },
  MCP_MESSAGE_TOO_SLOW: { ...MESSAGE, status: 408 },
  MCP_MESSAGE_MALFORMED: MESSAGE,
  MCP_MESSAGE_BATCH: MESSAGE,
  MCP_MESSAGE_AMBIGUOUS: MESSAGE,
  MCP_METHOD_UNKNOWN: MESSAGE,
  MCP_HTTP_METHOD: { ...MESSAGE, status: 405 },
  MCP_CONTENT_TYPE: { ...MESSAGE, status: 415 },
  MCP_HEADER_MISMATCH: MESSAGE,
  /** Over plain HTTP, the signer read another action or other arguments in the request than the guard does. */
  MCP_CALL_MISMATCH: MESSAGE,
  /** Over plain HTTP a receipt covers the whole body, so a reply cannot be an event stream. */
  MCP_REPLY_STREAMED: { ...MESSAGE, status: 406 },

  MCP_MANDATE_MISSING: MANDATE,
  MCP_SIGNER_MISMATCH: SIGNATURE,
  MCP_SIGNED_RESPONSE_UNSUPPORTED: SIGNATURE,
  MCP_SIGNATURE_AUDIENCE: TOKEN,
  MCP_ECT_MISSING: TOKEN,
  MCP_BINDING_BODY: TOKEN,
  MCP_BINDING_ACTION: TOKEN,
  MCP_BINDING_SUBJECT: TOKEN,
  MCP_BINDING_MANDATE: TOKEN,
  MCP_BINDING_CHAIN: TOKEN,
  MCP_REPLAY: TOKEN,
  /** All that the sender of such a request is told. */
  MCP_NOT_AUTHENTICATED: TOKEN,

  MCP_MANDATE_CONFLICT: AUTHORITY,
  MCP_MANDATE_REVOKED: AUTHORITY,
  MCP_SESSION_UNKNOWN: AUTHORITY,
  MCP_TASK_UNKNOWN: AUTHORITY,
  MCP_CONTINUATION_UNKNOWN: AUTHORITY,
  MCP_REQUEST_ID_IN_USE: AUTHORITY,
  MCP_PATH_PROTECTED: AUTHORITY,
  MCP_PAUSED: AUTHORITY,
  MCP_TOOL_CHANGED: TERMS,
  MCP_MARKED: TERMS,
  MCP_TOTAL_EXCEEDED: TERMS,
  MCP_INPUT_NOT_GRANTED: TERMS,
  MCP_PATH_ESCAPES: TERMS,
  MCP_BUDGET_SPENT: TERMS,
  MCP_RATE_EXCEEDED: TERMS,
  MCP_APPROVAL_PENDING: TERMS,
  MCP_APPROVAL_DENIED: TERMS,
  MCP_QUOTA_EXCEEDED: { ...TERMS, status: 429 },

  MCP_STORE_UNAVAILABLE: { ...FAILURE, status: 503 },
  MCP_LEDGER_UNAVAILABLE: { ...FAILURE, status: 503 },
  MCP_GUARD_CLOSED: { class: 'failure', status: 503 },
  MCP_GUARD_FAILED: { ...FAILURE, status: 500 },
  MCP_UPSTREAM_FAILED: FAILURE,
  /** The server turned away the credentials that the guard holds for it. The mandate is not at fault. */
  MCP_LOGIN_REQUIRED: FAILURE,

  MCP_HEADERS_TOO_LARGE: TOKEN,
  MCP_REDIRECTED: TOKEN,
  MCP_WRONG_ENDPOINT: SETUP,
  MCP_RECEIPT_MISSING: RECEIPT,
  MCP_RECEIPT_INVALID: RECEIPT,
  MCP_RECEIPT_WRONG_CALL: RECEIPT,
  MCP_RECEIPT_WRONG_RESULT: RECEIPT,
  /** A warning: the reply is passed on. */
  MCP_RECEIPT_UNCOVERED: RECEIPT,

  MCP_APPROVAL_INVALID: TOKEN,
  MCP_APPROVAL_EXPIRED: TOKEN,
  MCP_APPROVAL_WRONG_CALL: TOKEN,
  MCP_APPROVAL_WRONG_APPROVER: TOKEN,
  MCP_APPROVAL_UNKNOWN: TOKEN,
  MCP_REVOCATION_INVALID: TOKEN,
  MCP_REVOCATION_WRONG_MANDATE: TOKEN,
  MCP_REVOCATION_WRONG_REVOKER: TOKEN,
  MCP_DIRECTIVE_INVALID: TOKEN,
  MCP_DIRECTIVE_WRONG_OPERATOR: TOKEN,

  MCP_OPTIONS: SETUP,
  MCP_TRUST_MALFORMED: SETUP,
  MCP_EVIDENCE_MALFORMED: TOKEN,
  MCP_EVIDENCE_VERSION: TOKEN,
} satisfies Record<string, Treatment>;

export type McpBindErrorCode = keyof typeof OWN_CODES;

/** The packages that judge a request's parts each own the codes that begin with one word. */
const FAMILIES = new Map<string, Treatment>([
  ['JSON', MESSAGE],
  ['ACT', { ...MANDATE, isWaivable: true }],
  ['ECT', TOKEN],
  ['SIG', SIGNATURE],
  ['WIMSE', SIGNATURE],
  ['WIT', SIGNATURE],
]);

const CODES = new Map<string, Treatment>([
  ...Object.entries(OWN_CODES),
  ...['ACT_OPTIONS', 'ECT_OPTIONS', 'ECT_GRAPH_FULL', 'SIG_OPTIONS'].map((code) => [code, SETUP] as const),
]);

/** A code that is not listed comes from a store, a ledger, a signer or the application. */
export function treatmentOf(code: string): Treatment {
  return CODES.get(code) ?? FAMILIES.get(code.slice(0, code.indexOf('_'))) ?? SETUP;
}
