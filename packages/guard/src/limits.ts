export const DEFAULT_MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
export const DEFAULT_MAX_HEADER_TOKEN_BYTES = 8 * 1024;
export const DEFAULT_MAX_CHAIN_DEPTH = 10;

/** Room in a reply for the receipt that the guard adds to it. */
export const RECEIPT_ALLOWANCE = 16 * 1024;

/** Up to this size, holding or parsing a stranger's message costs little. */
export const SMALL_MESSAGE_BYTES = 64 * 1024;

/** The oldest ECT or signature that a guard accepts, in seconds. It bounds how long replay rows live. */
export const MAX_CALL_AGE = 300;

/** A mandate's row outlives it by this much, so no guard that shares the store may allow more skew. */
export const MAX_CLOCK_TOLERANCE = 300;

/** How long the signer's ECTs and signatures last, in seconds. */
export const CALL_LIFETIME = 60;

/** How long a call waits for approval, at most. */
export const PENDING_SECONDS = 24 * 3600;

/** The longest that one wait request stays open. Proxies commonly cut a request that is quiet for 30 s. */
export const MAX_WAIT_SECONDS = 20;

/** The deepest nesting that is read in a kept request. */
export const MAX_KEPT_DEPTH = 1000;
