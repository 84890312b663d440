import { quote } from '@actect/core/internal';
import { LedgerError } from './errors.js';
import {
  type JEPEvent as Event,
  EventTemplate,
  invalidMember,
  mistypedMember,
  type NewEvent,
  type UnhashedEvent,
  withDefaults,
} from './event.js';
import { deterministicHash, encodeJEPJson } from './json/encode.js';
import { parseJEPJson } from './json/parse.js';
import { isPlainObject, type JEPObject } from './json/value.js';

export type JEPEvent = Event;

/** Events are plain records, so the methods of Python's class are functions here. */
export const JEPEvent = Object.freeze({
  /** Builds an event for a given place in a chain, with its hash. */
  create(event: NewEvent & Pick<UnhashedEvent, 'sequence' | 'prev_hash'>): JEPEvent {
    return JEPEvent.withHash({
      ...withDefaults(event),
      sequence: event.sequence,
      prev_hash: event.prev_hash,
    });
  },

  /** The eleven members that the hash covers. */
  hashPayload(event: UnhashedEvent): JEPObject {
    return Object.fromEntries(HASHED_MEMBERS.map((member) => [member, event[member]]));
  },

  computeHash(event: UnhashedEvent): string {
    return deterministicHash(JEPEvent.hashPayload(event));
  },

  withHash(event: UnhashedEvent): JEPEvent {
    return { ...event, event_hash: JEPEvent.computeHash(event) };
  },

  /** All twelve members. A hash that the event already has is kept. */
  toRecord(event: UnhashedEvent & { event_hash?: string }): JEPObject {
    return { ...JEPEvent.hashPayload(event), event_hash: event.event_hash ?? JEPEvent.computeHash(event) };
  },

  /** Checks a record's shape and fills in absent members. It does not check the hash. */
  fromRecord(record: unknown): JEPEvent {
    const event = withAbsentMembers(record);
    const member = mistypedMember(event) ?? mistypedLink(event);
    if (member) throw invalidMember(member);
    const unknown = Object.keys(event).find((name) => !MEMBERS.has(name));
    if (unknown !== undefined) {
      throw new LedgerError(
        'LEDGER_UNHASHED_CONTENT',
        `the hash does not cover the member ${quote(unknown)}`,
      );
    }
    return event as unknown as JEPEvent;
  },

  /** The line that an archive stores for the event, without its line ending. */
  toLine(event: JEPEvent): string {
    return encodeJEPJson(JEPEvent.toRecord(event)).lineForm;
  },

  /** Reads one line of an archive, and returns only if the hash covers all of it. */
  fromLine(line: string): JEPEvent {
    const { event, hash } = readRecord(line);
    assertHash(event, hash);
    return event;
  },
});

const HASHED_MEMBERS = [
  'actor',
  'authority_scope',
  'call_id',
  'delegation_lineage',
  'event_id',
  'execution_state',
  'metadata',
  'parent_event_id',
  'prev_hash',
  'sequence',
  'tool_name',
] as const;
const MEMBERS = new Set<string>([...HASHED_MEMBERS, 'event_hash']);

export function withAbsentMembers(record: unknown): JEPObject {
  if (!isPlainObject(record)) throw new LedgerError('LEDGER_INVALID_RECORD', 'the line is not a JSON object');
  return {
    authority_scope: {},
    delegation_lineage: [],
    metadata: {},
    parent_event_id: null,
    prev_hash: null,
    ...record,
  };
}

function mistypedLink(event: { [Member in keyof JEPEvent]?: unknown }): string | undefined {
  if (!Number.isSafeInteger(event.sequence)) return 'sequence';
  if (event.prev_hash !== null && typeof event.prev_hash !== 'string') return 'prev_hash';
  return typeof event.event_hash === 'string' ? undefined : 'event_hash';
}

/** An event as stored, beside the hash that its content really has. */
export interface StoredEvent {
  event: JEPEvent;
  hash: string;
}

export function readRecord(line: string): StoredEvent {
  const stored = readWriterSpelling(line);
  if (stored) return stored;
  const event = JEPEvent.fromRecord(parseJEPJson(line));
  return { event, hash: JEPEvent.computeHash(event) };
}

/**
 * The fast path. `JSON.parse` loses repeated members and the types of numbers, but when its result
 * encodes to the very same line, there was nothing to lose.
 */
function readWriterSpelling(line: string): StoredEvent | undefined {
  try {
    const event: JEPEvent = JSON.parse(line);
    if (mistypedMember(event) ?? mistypedLink(event)) return undefined;
    const template = new EventTemplate(event, !line.includes('\\') && line.isWellFormed());
    if (template.line(event.sequence, event.prev_hash, event.event_hash) !== line) return undefined;
    return { event, hash: template.hash(event.sequence, event.prev_hash) };
  } catch {
    // The exact parser reads the line again, and either accepts it or names the fault.
    return undefined;
  }
}

export function assertHash(event: JEPEvent, hash: string): void {
  if (event.event_hash !== hash) {
    throw new LedgerError('LEDGER_HASH_MISMATCH', 'event_hash does not match deterministic event payload');
  }
}

/** Checks that an event is the one to follow `size` events, the last of which has `lastHash`. */
export function assertLink(event: UnhashedEvent, size: number, lastHash: string | null): void {
  if (event.sequence !== size) {
    const message = `event sequence ${event.sequence} does not match expected sequence ${size}`;
    throw new LedgerError('LEDGER_SEQUENCE_MISMATCH', message);
  }
  if (event.prev_hash !== lastHash) {
    throw new LedgerError('LEDGER_PREV_HASH_MISMATCH', 'event prev_hash breaks archive hash chain');
  }
}
