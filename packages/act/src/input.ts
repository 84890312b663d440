// A verifier ignores members that it does not know, so a signer's slip of spelling would pass as no limit at all.
import { isJsonObject, quote } from '@actect/core/internal';
import { invalidClaim, isCount, KNOWN_CLAIMS } from './claim-shapes.js';
import { ActError, invalidOption } from './errors.js';
import type { IssueOptions, MandateInput } from './mandate.js';
import type { Execution } from './record.js';

const MANDATE_MEMBERS = [
  'iss',
  'sub',
  'aud',
  'task',
  'cap',
  'limits',
  'oversight',
  'wid',
  'jti',
  'lifetime',
  'maxDepth',
  'extensions',
] satisfies (keyof MandateInput)[];

const EXECUTION_MEMBERS = [
  'exec_act',
  'status',
  'err',
  'pred',
  'exec_ts',
  'input',
  'output',
  'inp_hash',
  'out_hash',
] satisfies (keyof Execution)[];

const CAPABILITY_MEMBERS = ['action', 'constraints'];
const OVERSIGHT_MEMBERS = ['requires_approval_for', 'requires_human_approval_for', 'approval_ref'];

export function assertKnownInput(input: Partial<MandateInput>, options: IssueOptions): void {
  for (const name of ['lifetime', 'maxDepth'] as const) {
    if (name in options) throw invalidOption(name, 'given in the input instead');
    if (input[name] !== undefined && !isCount(input[name])) {
      throw new ActError('ACT_CLAIM_INVALID', `"${name}" must be a whole number`);
    }
  }
  assertAmong(Object.keys(input), MANDATE_MEMBERS, 'the input');
  if (Array.isArray(input.cap)) {
    for (const capability of input.cap)
      assertAmong(plainNames(capability), CAPABILITY_MEMBERS, 'a capability');
  }
  assertAmong(plainNames(input.oversight), OVERSIGHT_MEMBERS, '"oversight"');
  const taken = KNOWN_CLAIMS.find((name) => input.extensions && name in input.extensions);
  if (taken) throw invalidClaim(taken, 'cannot be an extension');
}

export function assertKnownExecution(execution: Execution): void {
  assertAmong(Object.keys(execution), EXECUTION_MEMBERS, 'the execution');
}

/** A name with a dot or a colon is an application's own, and no slip (RFC 7519 §4.2). */
function plainNames(value: unknown): string[] {
  return isJsonObject(value) ? Object.keys(value).filter((name) => !/[.:]/.test(name)) : [];
}

function assertAmong(names: readonly string[], known: readonly string[], place: string): void {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new ActError('ACT_CLAIM_INVALID', `in ${place}, ${quote(unknown)} is not one of ${known.join(', ')}`);
}
