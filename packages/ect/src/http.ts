// HTTP transport: the Execution-Context field, a list of tokens (RFC 9110 §5.6.1).
import { EctError } from './errors.js';

export const EXECUTION_CONTEXT_FIELD = 'Execution-Context';

export interface ExecutionContextOptions {
  /** The longest token in the field. Default 8,192. */
  maxTokenBytes?: number;
  /** The longest field, with its lines joined by commas. Default 16,384. */
  maxFieldBytes?: number;
}

/** The unverified tokens in the field's value or its several lines; none if it is absent, which `verifyEcts` refuses. */
export function parseExecutionContext(
  field: string | readonly string[] | null | undefined,
  options: ExecutionContextOptions = {},
): string[] {
  const value = typeof field === 'string' ? field : (field?.join(', ') ?? '');
  assertFieldSize(value, options);
  // A recipient ignores empty elements (RFC 9110 §5.6.1.2).
  const tokens = value
    .split(',')
    .map((element) => element.trim())
    .filter((element) => element !== '');
  assertTokens(tokens, options);
  return tokens;
}

/** Writes the field's value. A field too long to be accepted fails here, and not as a bare 431. */
export function formatExecutionContext(
  tokens: readonly string[],
  options: ExecutionContextOptions = {},
): string {
  if (tokens.length === 0)
    throw new EctError('ECT_FIELD_MISSING', `${EXECUTION_CONTEXT_FIELD} needs at least one token`);
  const value = tokens.join(', ');
  assertFieldSize(value, options);
  assertTokens(tokens, options);
  return value;
}

function assertFieldSize(value: string, { maxFieldBytes = 16 * 1024 }: ExecutionContextOptions): void {
  if (value.length <= maxFieldBytes) return;
  throw new EctError('ECT_FIELD_TOO_LARGE', `${EXECUTION_CONTEXT_FIELD} is over ${maxFieldBytes} bytes`);
}

function assertTokens(tokens: readonly string[], { maxTokenBytes = 8 * 1024 }: ExecutionContextOptions) {
  for (const token of tokens) {
    if (!(token.length <= maxTokenBytes)) {
      throw new EctError(
        'ECT_TOO_LARGE',
        `a token in ${EXECUTION_CONTEXT_FIELD} is over ${maxTokenBytes} bytes`,
      );
    }
    if (!/^[\w.-]+$/.test(token)) {
      throw new EctError(
        'ECT_FIELD_MALFORMED',
        `${EXECUTION_CONTEXT_FIELD} holds something other than a token`,
      );
    }
  }
}
