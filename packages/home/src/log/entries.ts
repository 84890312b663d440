// Folds a ledger's events into what `actect log` shows: one entry for each call or fact.

import type { Mandate } from '@actect/act';
import type { JsonValue } from '@actect/core';
import { chainDigest, decodeHeld, EVENTS_IN_AN_ENTRY, identityOf } from '@actect/guard/internal';
import type { JEPEvent } from '@actect/jep-ledger';
import {
  type DecisionEvidence,
  type EntryEvidence,
  type Outcome,
  type OutcomeEvidence,
  readEvidence,
  toolName,
} from '@actect/mcp-bind';
import { isPlumbing } from '@actect/mcp-bind/internal';
import { formatTime } from '../text.js';
import { readToken } from '../tokens.js';

export interface LogEntry {
  /** Of its first event. */
  readonly sequence: number;
  /** The sequence of its last event. It rises from line to line, so `--after` can resume from it. */
  readonly end?: number;
  readonly time?: number;
  readonly kind: 'call' | EntryEvidence['kind'] | 'other';
  readonly subject: string;
  readonly server?: string;
  readonly action?: string;
  readonly tool?: string;
  /** `open` has no closing event: it is running, or its guard died. `started` was answered with a task. */
  readonly outcome?: Outcome | 'open' | 'started';
  /** The same on the call that started a task and on the call that learned its end, whose `outcome` is the task's. */
  readonly task?: string;
  readonly enforced?: boolean;
  readonly refusal?: DecisionEvidence['refusal'];
  readonly reason?: string;
  readonly value?: JsonValue;
  readonly marks?: string[];
  readonly approvalId?: string;
  /** The `jti` of the mandate. */
  readonly mandate?: string;
  readonly detail?: string;
}

export interface ChainedEntry {
  readonly entry: LogEntry;
  /** The identities of its mandate and that mandate's ancestors. */
  readonly lineage: readonly string[];
  /** For a call with a refusal: what is needed to explain it. */
  readonly grounds?: { evidence: DecisionEvidence; chain: readonly Mandate[] };
}

/** Whether a call only kept a session going, and went through. */
export function isRoutine({ action = '', outcome, refusal, task }: LogEntry): boolean {
  return isPlumbing(action) && !refusal && !task && outcome !== 'interrupted';
}

export class EntryReader {
  readonly #chains = new Map<string, { jti: string; sub: string; lineage: string[]; chain: Mandate[] }>();
  readonly #open = new Map<string, ChainedEntry>();
  /** The calls that started the tasks whose end is not known yet. */
  readonly #tasks = new Map<string, LogEntry>();
  #openingEnd = -1;

  /** The entry that this event completes, if any. */
  read(event: JEPEvent): ChainedEntry | undefined {
    const found = this.#fold(event);
    return found && { ...found, entry: { ...found.entry, end: event.sequence } };
  }

  openCalls(): ChainedEntry[] {
    return [...this.#open.values()];
  }

  #fold(event: JEPEvent): ChainedEntry | undefined {
    const { sequence, actor: subject, call_id: callId, execution_state: state } = event;
    const evidence = readEvidence(event);
    if (!evidence) {
      if (state !== 'succeeded' && state !== 'failed') return undefined;
      return {
        entry: { sequence, kind: 'other', subject, action: event.tool_name, outcome: state },
        lineage: [],
      };
    }
    if (evidence.kind === 'outcome') {
      const call = this.#open.get(callId);
      this.#open.delete(callId);
      return call && { ...call, entry: this.#ended(call.entry, evidence) };
    }

    // An opening only restates what earlier segments hold.
    if (evidence.kind === 'segment') this.#openingEnd = sequence + EVENTS_IN_AN_ENTRY * evidence.entries;
    else if (sequence <= this.#openingEnd)
      return void (evidence.kind === 'mandate' && this.learn(evidence.chain));
    // Each guard records a mandate when it first sees it.
    if (evidence.kind === 'mandate' && this.#chains.has(chainDigest(evidence.chain))) return undefined;
    const digest =
      evidence.kind === 'mandate' ? this.learn(evidence.chain) : 'chain' in evidence ? evidence.chain : '';
    const { jti: mandate, sub = 'an unknown agent', lineage = [], chain } = this.#chains.get(digest) ?? {};
    const { time } = evidence;
    if (evidence.kind !== 'decision') {
      const detail = detailOf(evidence, `${mandate} of ${sub}`);
      const server = 'audience' in evidence && evidence.kind !== 'directive' ? evidence.audience : undefined;
      return { entry: { sequence, time, kind: evidence.kind, subject, server, mandate, detail }, lineage };
    }
    const { action, audience: server, enforced, refusal, marks, approvalId } = evidence;
    const call = {
      sequence,
      time,
      kind: 'call',
      subject,
      server,
      action,
      tool: toolName(action),
      outcome: 'open',
    } as const;
    this.#open.set(callId, {
      entry: { ...call, enforced, refusal, marks, approvalId, mandate },
      lineage,
      grounds: refusal && chain && { evidence, chain },
    });
    return undefined;
  }

  #ended(call: LogEntry, { outcome, task }: OutcomeEvidence): LogEntry {
    if (task?.state === 'started') this.#tasks.set(task.id, call);
    const start = task && this.#tasks.get(task.id);
    if (!task || !start) return { ...call, outcome };
    if (task.state !== 'started') this.#tasks.delete(task.id);
    return { ...call, tool: start.tool, outcome: task.state, task: task.id };
  }

  /** Takes in a chain, leaf first, and gives its digest. */
  learn(tokens: string[]): string {
    const digest = chainDigest(tokens);
    const chain = tokens.map(decodeHeld);
    const leaf = chain[0]?.claims;
    if (leaf)
      this.#chains.set(digest, {
        jti: leaf.jti,
        sub: leaf.sub,
        lineage: chain.map(({ claims }) => identityOf(claims)),
        chain,
      });
    return digest;
  }
}

function detailOf(evidence: EntryEvidence, mandate: string): string {
  if (evidence.kind === 'approval') {
    const { approved, jti, action } = readToken(evidence.token).claims;
    return `${approved ? 'approved' : 'denied'} ${jti} for ${toolName(String(action)) ?? action}`;
  }
  if (evidence.kind === 'directive') {
    const { directive, marks, subject } = readToken(evidence.token).claims;
    return [directive, marks, subject && `of ${subject}`].filter(Boolean).join(' ');
  }
  if (evidence.kind === 'rebuild') return `the store was rebuilt from the ledger (${evidence.cause})`;
  if (evidence.kind === 'recovery') return `this log continues ${evidence.log}`;
  if (evidence.kind === 'segment') return 'the ledger goes on in a new segment';
  if (evidence.kind === 'state') return 'revocations, spending, marks or a pause carried over';
  if (evidence.kind !== 'rejections') return mandate;
  const counts = Object.entries(evidence.counts).map(([code, count]) => `${count} ${code}`);
  const expired = (evidence.expired ?? []).map(({ subject, action, count, mandate, exp }) => {
    const what = action === undefined ? '' : ` for ${toolName(action) ?? action}`;
    return `${count} by ${subject}${what} under ${mandate}, which expired at ${formatTime(exp)}`;
  });
  return [counts.join(', '), ...expired].join('; ');
}
