import type { JsonObject, JsonValue } from '@actect/core';
import { isDigest, isJsonObject } from '@actect/core/internal';
import type { Limits, MandateClaims, RecordClaims } from './claims.js';
import { ActError } from './errors.js';

const ACTION_NAME = /^[A-Za-z][\w-]*(?:\.[A-Za-z][\w-]*)*$/;

/** Parts joined by dots, each an ASCII letter and then letters, digits, `-` or `_`. */
export function isActionName(value: unknown): value is string {
  return typeof value === 'string' && ACTION_NAME.test(value);
}

type Test = (value: JsonValue | undefined) => boolean;

export const isCount = (value: unknown): value is number =>
  Number.isSafeInteger(value) && (value as number) >= 0;

const isText: Test = (value) => typeof value === 'string';
const isName: Test = (value) => typeof value === 'string' && value !== '';
const isListOf = (value: JsonValue | undefined, test: Test) => Array.isArray(value) && value.every(test);
const isFilledListOf = (value: JsonValue | undefined, test: Test) =>
  Array.isArray(value) && value.length > 0 && value.every(test);
const isAbsentOr = (value: JsonValue | undefined, test: Test) => value === undefined || test(value);
const isActionList: Test = (value) => isListOf(value, isActionName);

const isTask: Test = (task) =>
  isJsonObject(task) &&
  isText(task.purpose) &&
  isAbsentOr(task.created_by, isText) &&
  isAbsentOr(task.data_sensitivity, isText);

const isCapability: Test = (capability) =>
  isJsonObject(capability) &&
  isActionName(capability.action) &&
  isAbsentOr(capability.constraints, isJsonObject);

const isRate = (rate: unknown) =>
  isJsonObject(rate) &&
  Object.keys(rate).length === 2 &&
  [rate.calls, rate.seconds].every((value) => isCount(value) && value > 0);

export const BUDGET_SHAPE = 'a whole "max_calls", and a "rate" of whole, positive "calls" and "seconds"';

export const isBudget = ({ max_calls, rate }: Limits | JsonObject): boolean =>
  (max_calls === undefined || isCount(max_calls)) && (rate === undefined || isRate(rate));

// A limit that nobody understands must not pass as no limit, so this claim alone is closed.
const isLimits: Test = (limits) =>
  isJsonObject(limits) &&
  isBudget(limits) &&
  isAbsentOr(limits.marks_last, (seconds) => isCount(seconds) && seconds > 0) &&
  Object.keys(limits).every((name) => ['max_calls', 'rate', 'marks_last'].includes(name));

const isOversight: Test = (oversight) =>
  isJsonObject(oversight) &&
  isAbsentOr(oversight.requires_approval_for, isActionList) &&
  isAbsentOr(oversight.requires_human_approval_for, isActionList) &&
  isAbsentOr(oversight.approval_ref, isText);

const isDelegationEntry: Test = (entry) =>
  isJsonObject(entry) && isName(entry.delegator) && isName(entry.jti) && isName(entry.sig);

const isDelegation: Test = (del) =>
  isJsonObject(del) &&
  isCount(del.max_depth) &&
  Array.isArray(del.chain) &&
  del.chain.length === del.depth &&
  del.chain.every(isDelegationEntry);

const isError: Test = (err) => isJsonObject(err) && isName(err.code) && isAbsentOr(err.detail, isText);

interface Shape {
  readonly name: string;
  readonly test: Test;
  readonly expected: string;
  readonly optional?: true;
}

const NAME = { test: isName, expected: 'a non-empty string' };
const TIME = { test: isCount, expected: 'whole seconds since 1970' };
const HASH = { test: isDigest, expected: 'a SHA-256 in unpadded base64url, with no prefix' };

const MANDATE_SHAPES: readonly Shape[] = [
  { name: 'iss', ...NAME },
  { name: 'sub', ...NAME },
  { name: 'aud', test: (aud) => isName(aud) || isFilledListOf(aud, isName), expected: 'one or more names' },
  { name: 'iat', ...TIME },
  { name: 'nbf', ...TIME, optional: true },
  { name: 'exp', ...TIME },
  { name: 'jti', ...NAME },
  { name: 'wid', ...NAME, optional: true },
  { name: 'task', test: isTask, expected: 'an object with a "purpose" in text' },
  {
    name: 'cap',
    test: (cap) => isFilledListOf(cap, isCapability),
    expected: 'a non-empty list of objects, each with an "action" such as "files.read" (no wildcards)',
  },
  {
    name: 'limits',
    test: isLimits,
    expected: `an object with only ${BUDGET_SHAPE}, and whole, positive seconds in "marks_last"`,
    optional: true,
  },
  { name: 'oversight', test: isOversight, expected: 'an object whose lists name actions', optional: true },
  {
    name: 'del',
    test: isDelegation,
    expected: 'an object with a whole "max_depth" and a "chain" of "depth" entries',
    optional: true,
  },
];

const EXECUTION_SHAPES: readonly Shape[] = [
  { name: 'exec_act', test: isActionName, expected: 'an action name' },
  { name: 'pred', test: (pred) => isListOf(pred, isName), expected: 'a list of identifiers' },
  { name: 'exec_ts', ...TIME },
  {
    name: 'status',
    test: (status) => status === 'completed' || status === 'failed' || status === 'partial',
    expected: '"completed", "failed" or "partial"',
  },
  { name: 'inp_hash', ...HASH, optional: true },
  { name: 'out_hash', ...HASH, optional: true },
  { name: 'err', test: isError, expected: 'an object with a "code"', optional: true },
];

/** What Phase 2 adds to a mandate. */
export const EXECUTION_CLAIMS = EXECUTION_SHAPES.map(({ name }) => name);

export const KNOWN_CLAIMS = [...MANDATE_SHAPES.map(({ name }) => name), ...EXECUTION_CLAIMS];

export const invalidClaim = (name: string, detail: string) =>
  new ActError('ACT_CLAIM_INVALID', `the claim "${name}" ${detail}`);

export function readMandateClaims(claims: JsonObject): MandateClaims {
  if (claims.exec_act !== undefined) throw new ActError('ACT_PHASE', 'the token is a record, not a mandate');
  const mandate = readSharedClaims(claims);
  // The mandate's record would overwrite it, and then could not be compared with the mandate.
  const reserved = EXECUTION_CLAIMS.find((name) => claims[name] !== undefined);
  if (reserved) throw invalidClaim(reserved, 'belongs in a record');
  return mandate;
}

export function readRecordClaims(claims: JsonObject): RecordClaims {
  if (claims.exec_act === undefined) throw new ActError('ACT_PHASE', 'the token is a mandate, not a record');
  const record = readSharedClaims(claims) as RecordClaims;
  assertShapes(claims, EXECUTION_SHAPES);
  if (record.err && record.status === 'completed') throw invalidClaim('err', 'contradicts "completed"');
  return record;
}

function readSharedClaims(claims: JsonObject): MandateClaims {
  if (claims.par !== undefined) {
    throw new ActError('ACT_CLAIM_OBSOLETE', 'the claim "par" is from draft -00; -01 calls it "pred"');
  }
  assertShapes(claims, MANDATE_SHAPES);
  const checked = claims as unknown as MandateClaims;
  if (checked.exp <= checked.iat) throw invalidClaim('exp', 'must be later than "iat"');
  return checked;
}

function assertShapes(claims: JsonObject, shapes: readonly Shape[]): void {
  for (const { name, test, expected, optional } of shapes) {
    const value = claims[name];
    if (value === undefined) {
      if (!optional) throw new ActError('ACT_CLAIM_MISSING', `the claim "${name}" is missing`);
    } else if (!test(value)) throw invalidClaim(name, `must be ${expected}`);
  }
}
