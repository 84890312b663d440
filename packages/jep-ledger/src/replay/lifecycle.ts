// The rules for calls and parents, with jep-mcp-wrapper's own messages.
import type { LedgerErrorCode } from '../errors.js';
import { type JEPEvent, STATES, type ToolExecutionState } from '../event.js';
import type { Finding, Report } from './findings.js';
import { IdTable } from './id-table.js';

const NEXT_STATES: Record<ToolExecutionState, readonly ToolExecutionState[]> = {
  delegated: ['requested', 'running'],
  requested: ['running'],
  running: ['succeeded', 'failed'],
  succeeded: [],
  failed: [],
};

/** Numbers the distinct lineages, so that an event's is remembered as one integer. */
export class Lineages {
  /** By a lineage's number without its last name, then that name. The empty lineage is 0. */
  readonly #numbers: (Map<string, number> | undefined)[] = [];
  readonly #callers = [0];

  numberOf(lineage: readonly string[]): number {
    let number = 0;
    for (const name of lineage) {
      const children = this.#numbers[number] ?? new Map<string, number>();
      this.#numbers[number] = children;
      if (!children.has(name)) children.set(name, this.#callers.push(number) - 1);
      number = children.get(name) as number;
    }
    return number;
  }

  /** Whether a lineage is the parent's, or that and one more name. */
  descends(lineage: number, parent: number): boolean {
    return lineage === parent || this.#callers[lineage] === parent;
  }
}

/** Follows each call through its states. */
export class CallRules {
  /** The line of the latest event of each call that has not ended. */
  readonly open = new Map<string, number>();
  /** Each call's first lineage and latest state, as one number. */
  readonly #calls = new IdTable();
  readonly #report: Report;

  constructor(report: Report) {
    this.#report = report;
  }

  /** Takes an unknown call to have been running. Says whether it was unknown. */
  adopt(callId: string, lineage: number): boolean {
    if (this.#calls.get(callId) !== undefined) return false;
    this.#calls.set(callId, lineage * STATES.length + STATES.indexOf('running'));
    return true;
  }

  check(event: JEPEvent, lineage: number, line: number): void {
    const { call_id: callId, execution_state: state } = event;
    const known = this.#calls.get(callId);
    const firstLineage = known === undefined ? lineage : Math.floor(known / STATES.length);
    const fail = (code: LedgerErrorCode, problem: string) =>
      this.#report({ code, severity: 'error', line, callId, message: `call ${callId} ${problem}` });

    if (lineage !== firstLineage) fail('LEDGER_LINEAGE_CHANGED', 'changed delegation lineage');
    if (known !== undefined) {
      const before = STATES[known % STATES.length] as ToolExecutionState;
      if (!NEXT_STATES[before].includes(state)) {
        fail('LEDGER_INVALID_TRANSITION', `invalid transition ${before}->${state}`);
      }
    } else if (state !== 'requested' && state !== 'delegated') {
      fail('LEDGER_MISSING_INITIAL_REQUEST', 'missing initial request');
    }

    this.#calls.set(callId, firstLineage * STATES.length + STATES.indexOf(state));
    if (NEXT_STATES[state].length === 0) this.open.delete(callId);
    else this.open.set(callId, line);
  }
}

const EVENT_PROBLEMS = {
  LEDGER_MISSING_PARENT: 'references missing parent_event_id',
  LEDGER_PARENT_NOT_EARLIER: 'parent must precede child',
  LEDGER_PARENT_LINEAGE: 'lineage does not descend from parent',
  LEDGER_DUPLICATE_EVENT_ID: 'has the id of an earlier event',
} as const;

export type EventIds = Pick<JEPEvent, 'event_id' | 'call_id'>;

export function eventFinding(code: keyof typeof EVENT_PROBLEMS, event: EventIds, line: number): Finding {
  const message = `event ${event.event_id} ${EVENT_PROBLEMS[code]}`;
  return { code, severity: 'error', line, callId: event.call_id, message };
}

/** Checks events as they stream past. Unlike Python, it refuses a repeated id, which makes a link ambiguous. */
export class Lifecycle {
  readonly calls: CallRules;
  readonly #lineages = new Lineages();
  readonly #events = new IdTable();
  readonly #orphans: (EventIds & { parent: string; line: number })[] = [];
  readonly #report: Report;
  readonly #maxOrphans: number;

  constructor(report: Report, maxOrphans: number) {
    this.calls = new CallRules(report);
    this.#report = report;
    this.#maxOrphans = maxOrphans;
  }

  /** For a reading that begins at a later segment, where a call may end that began in an earlier one. */
  adopt({ call_id, execution_state, delegation_lineage, parent_event_id: parent }: JEPEvent): void {
    if (NEXT_STATES[execution_state].length > 0 || parent === null) return;
    const lineage = this.#lineages.numberOf(delegation_lineage);
    if (this.calls.adopt(call_id, lineage) && this.#events.get(parent) === undefined)
      this.#events.set(parent, lineage);
  }

  check(event: JEPEvent, line: number): void {
    const { event_id, call_id, parent_event_id: parent } = event;
    const lineage = this.#lineages.numberOf(event.delegation_lineage);
    this.calls.check(event, lineage, line);
    if (parent !== null) {
      const parentLineage = this.#events.get(parent);
      if (parentLineage === undefined) {
        if (this.#orphans.length <= this.#maxOrphans) this.#orphans.push({ event_id, call_id, parent, line });
      } else if (!this.#lineages.descends(lineage, parentLineage)) {
        this.#report(eventFinding('LEDGER_PARENT_LINEAGE', event, line));
      }
    }
    if (this.#events.set(event_id, lineage) !== undefined) {
      this.#report(eventFinding('LEDGER_DUPLICATE_EVENT_ID', event, line));
    }
  }

  /** Only the end of the archive shows whether a parent is missing or merely late. */
  finish(): void {
    for (const orphan of this.#orphans) {
      const missing = this.#events.get(orphan.parent) === undefined;
      this.#report(
        eventFinding(missing ? 'LEDGER_MISSING_PARENT' : 'LEDGER_PARENT_NOT_EARLIER', orphan, orphan.line),
      );
    }
  }
}
