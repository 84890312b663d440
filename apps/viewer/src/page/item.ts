// The things that a run is made of, with each one's label and standing.
import type { RunApproval, RunCall, RunMandate, RunRecord, RunRevocation } from '@actect/audit';
import { toolName } from '@actect/mcp-bind';
import { capitalized } from './words.js';

export type Call = RunCall & { kind: 'call' };
export type Mandate = RunMandate & { kind: 'mandate' };
export type Approval = RunApproval & { kind: 'approval' };
export type Revocation = RunRevocation & { kind: 'revocation' };
export type Item = Call | Mandate | Approval | Revocation | (RunRecord & { kind: 'record' });

/** Colour never stands alone: each tone also has a sign, and each use a word. */
export type Tone = 'good' | 'warn' | 'stop' | 'fault' | 'info' | 'plain';
export const SIGNS: Record<Tone, string> = {
  good: '✓',
  warn: '!',
  stop: '⊘',
  fault: '✕',
  info: '◆',
  plain: '•',
};

export interface Standing {
  readonly tone: Tone;
  readonly word: string;
}

/** Routine plumbing is hidden by default. Plumbing that was refused, or fails the audit, never is. */
export const isRoutine = (item: Item) =>
  item.kind === 'call' && item.plumbing && item.valid && ['allowed', 'unknown'].includes(item.verdict);

export function actorOf(item: Item): string {
  if (item.kind === 'call') return item.subject;
  return item.kind === 'record' ? item.claims.sub : item.claims.iss;
}

export function titleOf(item: Item): string {
  switch (item.kind) {
    case 'call':
      return item.tool ?? item.action;
    case 'mandate':
      return `Mandate for ${item.claims.sub}`;
    case 'approval': {
      // A forged one is shown too, and its claims may have any shape.
      const { approved, action } = item.claims;
      return `${approved ? 'Approval' : 'Denial'} of ${typeof action === 'string' ? (toolName(action) ?? action) : 'a call'}`;
    }
    case 'revocation':
      return 'Revocation of a mandate';
    case 'record':
      return `Record by ${item.claims.sub}`;
  }
}

export const VERDICTS: Record<Call['verdict'], Standing> = {
  allowed: { tone: 'good', word: 'Allowed' },
  refused: { tone: 'stop', word: 'Refused' },
  pending: { tone: 'warn', word: 'Held for approval' },
  unenforced: { tone: 'warn', word: 'Ran unenforced' },
  unknown: { tone: 'plain', word: 'No decision seen' },
};

export function standingOf(item: Item): Standing {
  if (!item.valid) return { tone: 'fault', word: 'Fails the audit' };
  switch (item.kind) {
    case 'call':
      return item.verdict === 'allowed' && item.approval
        ? { tone: 'good', word: 'Ran with approval' }
        : VERDICTS[item.verdict];
    case 'mandate':
      return { tone: 'info', word: item.parent ? 'Delegated' : 'Granted' };
    case 'approval':
      if (!item.mandate) return { tone: 'plain', word: 'Not checked' };
      return item.claims.approved ? { tone: 'info', word: 'Approved' } : { tone: 'stop', word: 'Denied' };
    case 'revocation':
      return { tone: 'stop', word: 'Revoked' };
    case 'record':
      return { tone: 'plain', word: capitalized(item.claims.status) };
  }
}

const OUTCOMES: Record<NonNullable<Call['outcome']> | 'unknown', string> = {
  succeeded: 'It ran and succeeded',
  failed: 'It ran and failed',
  input_required: 'It ran and asked for more input',
  refused: 'It did not run',
  pending: 'It did not run at this point',
  cancelled: 'It was cancelled, and may have done its work',
  interrupted: 'It was interrupted, and may have done its work',
  unknown: 'Outcome unknown: the evidence does not show its end',
};

const TASK_OUTCOMES: Record<NonNullable<Call['task']>, string> = {
  started: 'It started a task, and the evidence does not show how that ended',
  succeeded: 'It started a task, which succeeded',
  failed: 'It started a task, which failed',
  cancelled: 'It started a task, which was cancelled',
};

export function outcomeOf({ task, outcome }: Call): string {
  return task ? TASK_OUTCOMES[task] : OUTCOMES[outcome ?? 'unknown'];
}

/** The groups in which calls are counted. */
export const CALL_GROUPS: Record<string, (call: Call) => boolean> = {
  Calls: () => true,
  ...Object.fromEntries(
    Object.entries(VERDICTS).map(([verdict, { word }]) => [word, (call: Call) => call.verdict === verdict]),
  ),
  'Fail the audit': ({ valid }) => !valid,
};
