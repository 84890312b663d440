import { sha256Hex } from '@actect/core/internal';
import { LedgerError } from './errors.js';
import { newId } from './id.js';
import { Encoder } from './json/encode.js';
import { isPlainObject, type JEPObject } from './json/value.js';

export const ToolExecutionState = Object.freeze({
  REQUESTED: 'requested',
  RUNNING: 'running',
  SUCCEEDED: 'succeeded',
  FAILED: 'failed',
  DELEGATED: 'delegated',
} as const);
export type ToolExecutionState = (typeof ToolExecutionState)[keyof typeof ToolExecutionState];

export const STATES: readonly ToolExecutionState[] = Object.values(ToolExecutionState);

/** What an event says, apart from its place in a chain. The names are those of the file. */
export interface EventContent {
  readonly actor: string;
  readonly authority_scope: JEPObject;
  readonly call_id: string;
  /** Tool names, from the outermost call to this one. */
  readonly delegation_lineage: readonly string[];
  readonly event_id: string;
  readonly execution_state: ToolExecutionState;
  readonly metadata: JEPObject;
  readonly parent_event_id: string | null;
  readonly tool_name: string;
}

/** The eleven members that `event_hash` covers. */
export interface UnhashedEvent extends EventContent {
  readonly prev_hash: string | null;
  /** The event's position in the archive, from 0. */
  readonly sequence: number;
}

export interface JEPEvent extends UnhashedEvent {
  readonly event_hash: string;
}

/** An event to append. Ids default to new ones, the lineage to `[tool_name]`, and the rest to empty. */
export type NewEvent = Pick<EventContent, 'actor' | 'execution_state' | 'tool_name'> & Partial<EventContent>;

const EMPTY: JEPObject = Object.freeze({});

export function withDefaults(event: NewEvent): EventContent {
  const content = {
    actor: event.actor,
    authority_scope: event.authority_scope ?? EMPTY,
    call_id: event.call_id ?? newId(),
    delegation_lineage: event.delegation_lineage ?? [event.tool_name],
    event_id: event.event_id ?? newId(),
    execution_state: event.execution_state,
    metadata: event.metadata ?? EMPTY,
    parent_event_id: event.parent_event_id ?? null,
    tool_name: event.tool_name,
  };
  const member = mistypedMember(content);
  if (member) throw invalidMember(member);
  return content;
}

const isString = (value: unknown) => typeof value === 'string';

export function mistypedMember(event: { [Member in keyof EventContent]?: unknown }): string | undefined {
  const lineage = event.delegation_lineage;
  if (!isString(event.actor)) return 'actor';
  if (!isPlainObject(event.authority_scope)) return 'authority_scope';
  if (!isString(event.call_id)) return 'call_id';
  if (!Array.isArray(lineage) || !lineage.every(isString)) return 'delegation_lineage';
  if (!isString(event.event_id)) return 'event_id';
  if (!STATES.includes(event.execution_state as ToolExecutionState)) return 'execution_state';
  if (!isPlainObject(event.metadata)) return 'metadata';
  if (event.parent_event_id !== null && !isString(event.parent_event_id)) return 'parent_event_id';
  return isString(event.tool_name) ? undefined : 'tool_name';
}

export function invalidMember(member: string): LedgerError {
  return new LedgerError('LEDGER_INVALID_RECORD', `the event's ${member} is missing or has the wrong type`);
}

/**
 * An event's text with gaps for the three members that depend on its place. A writer does this work
 * before it takes the lock, and a later change to the caller's objects cannot reach the file.
 */
export class EventTemplate {
  readonly content: EventContent;
  readonly #hashStart: string;
  readonly #lineStart: string;
  readonly #lineMiddle: string;
  readonly #toolName: string;

  constructor(content: EventContent, escapeFree = false) {
    const encoder = new Encoder(escapeFree);
    const actor = encoder.scalar(content.actor);
    encoder.hashForm = `{"actor":${actor},"authority_scope":`;
    encoder.lineForm = `{"actor": ${actor}, "authority_scope": `;
    encoder.write(content.authority_scope, 1);

    const callId = encoder.scalar(content.call_id);
    encoder.hashForm += `,"call_id":${callId},"delegation_lineage":`;
    encoder.lineForm += `, "call_id": ${callId}, "delegation_lineage": `;
    encoder.write(content.delegation_lineage, 1);
    this.#lineStart = encoder.lineForm;

    const eventId = encoder.scalar(content.event_id);
    const state = content.execution_state;
    encoder.hashForm += `,"event_id":${eventId},"execution_state":"${state}","metadata":`;
    encoder.lineForm = `", "event_id": ${eventId}, "execution_state": "${state}", "metadata": `;
    encoder.write(content.metadata, 1);

    const parent = encoder.scalar(content.parent_event_id);
    this.#hashStart = `${encoder.hashForm},"parent_event_id":${parent},"prev_hash":`;
    this.#lineMiddle = `${encoder.lineForm}, "parent_event_id": ${parent}, "prev_hash": `;
    this.#toolName = encoder.scalar(content.tool_name);
    this.content = content;
  }

  /** At least the length of its line in UTF-16 units, wherever it is placed. */
  get maxLength(): number {
    return this.#lineStart.length + this.#lineMiddle.length + this.#toolName.length + MAX_GAPS_LENGTH;
  }

  /** `prevHash` must be null or hex. */
  hash(sequence: number, prevHash: string | null): string {
    return sha256Hex(
      `${this.#hashStart}${hashText(prevHash)},"sequence":${sequence},"tool_name":${this.#toolName}}`,
    );
  }

  /** The stored form, without a line ending. */
  line(sequence: number, prevHash: string | null, hash: string): string {
    const end = `${hashText(prevHash)}, "sequence": ${sequence}, "tool_name": ${this.#toolName}}`;
    return `${this.#lineStart}, "event_hash": "${hash}${this.#lineMiddle}${end}`;
  }

  place(sequence: number, prevHash: string | null): JEPEvent {
    const { content } = this;
    return {
      actor: content.actor,
      authority_scope: content.authority_scope,
      call_id: content.call_id,
      delegation_lineage: content.delegation_lineage,
      event_hash: this.hash(sequence, prevHash),
      event_id: content.event_id,
      execution_state: content.execution_state,
      metadata: content.metadata,
      parent_event_id: content.parent_event_id,
      prev_hash: prevHash,
      sequence,
      tool_name: content.tool_name,
    };
  }
}

/** Two hashes, a sequence, and the names around them. */
const MAX_GAPS_LENGTH = 200;

const hashText = (hash: string | null) => (hash === null ? 'null' : `"${hash}"`);
