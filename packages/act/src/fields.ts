// The HTTP fields, draft-nennemann-act-01 §9.1.
import { asList } from './claims.js';
import { ActError } from './errors.js';

/** Holds a mandate and then its ancestors. */
export const MANDATE_FIELD = 'ACT-Mandate';
/** Holds one or more records. */
export const RECORD_FIELD = 'ACT-Record';

export interface FieldOptions {
  /** The longest token. Default 8,192. */
  maxTokenBytes?: number;
  /** The longest value. Default 65,536; most servers accept far less, so a sender should give its server's. */
  maxFieldBytes?: number;
}

const COMPACT_JWS = /^[\w-]+\.[\w-]+\.[\w-]+$/;

/** The value of either field: its tokens, separated by commas. */
export function formatActField(tokens: string | readonly string[], options: FieldOptions = {}): string {
  const list = asList(tokens);
  if (list.length === 0) throw new ActError('ACT_FIELD_MALFORMED', 'the field needs at least one token');
  for (const token of list) assertToken(token, options);
  const value = list.join(', ');
  assertFieldSize(value, options);
  return value;
}

/** The unverified tokens in either field, or none if it is absent. An array holds repeated field lines. */
export function parseActField(
  field: string | readonly string[] | null | undefined,
  options: FieldOptions = {},
): string[] {
  const value = asList(field ?? []).join(',');
  assertFieldSize(value, options);
  // A recipient ignores empty list members (RFC 9110 §5.6.1.2).
  const tokens = value
    .split(',')
    .map((member) => member.trim())
    .filter(Boolean);
  for (const token of tokens) assertToken(token, options);
  return tokens;
}

function assertFieldSize({ length }: string, { maxFieldBytes = 65_536 }: FieldOptions): void {
  if (!(length <= maxFieldBytes)) {
    throw new ActError(
      'ACT_FIELD_TOO_LARGE',
      `the field has ${length} bytes, over the limit of ${maxFieldBytes}`,
    );
  }
}

function assertToken(token: string, { maxTokenBytes = 8192 }: FieldOptions): void {
  if (!(token.length <= maxTokenBytes)) {
    throw new ActError(
      'ACT_TOO_LARGE',
      `a token has ${token.length} bytes, over a field's limit of ${maxTokenBytes}`,
    );
  }
  if (!COMPACT_JWS.test(token))
    throw new ActError('ACT_FIELD_MALFORMED', 'the field holds something other than tokens');
}
