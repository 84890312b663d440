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
