import { encodeUtf8, sha256Hex } from '@actect/core/internal';
import { entryEvents } from '../call.js';
import { extend, type Tip } from '../chain.js';
import { EventTemplate, type JEPEvent, type NewEvent, withDefaults } from '../event.js';
import { LF, lineTooLong } from '../lines.js';
import { withSegmentStart } from '../segment.js';
import type { StorageChange } from '../storage.js';
import type { Cursor } from './cursor.js';
import type { ArchiveEnd } from './follower.js';

const ANY_HASH = '0'.repeat(64);
const MAX_UTF8_BYTES_PER_UNIT = 3;

/** Checks and encodes an event ahead of its batch, so that a bad one fails its own caller alone. */
export function prepare(event: NewEvent, maxLineBytes: number): EventTemplate {
  const template = new EventTemplate(withDefaults(event));
  if (template.maxLength * MAX_UTF8_BYTES_PER_UNIT > maxLineBytes) {
    const longest = template.line(Number.MAX_SAFE_INTEGER, ANY_HASH, ANY_HASH);
    if (encodeUtf8(longest).length > maxLineBytes) throw lineTooLong(maxLineBytes);
  }
  return template;
}

export interface Written {
  events: JEPEvent[];
  change: StorageChange;
  /** Where the writer stands once the change is stored. */
  cursor: Cursor;
}

/** The lines of one write, beginning with the repair of a damaged tail. */
export class Batch {
  tip: Tip;
  readonly #events: JEPEvent[] = [];
  readonly #end: ArchiveEnd;
  #previous: Tip;
  #text = '';
  #opensSegment = false;

  constructor(end: ArchiveEnd) {
    this.#end = end;
    this.tip = end.cursor.tip;
    this.#previous = end.cursor.previous;
    if (!end.damage) return;
    const { kind, bytes } = end.damage;
    if (kind === 'missing_newline') this.#text = '\n';
    const metadata = { version: 1, kind, offset: end.size, bytes: bytes.length, sha256: sha256Hex(bytes) };
    for (const event of entryEvents({ actor: 'jep-ledger', tool_name: 'ledger.repair', metadata })) {
      this.add(new EventTemplate(withDefaults(event)));
    }
  }

  /** In UTF-16 units, which is near enough to bytes to bound a write. */
  get length(): number {
    return this.#text.length;
  }

  add(template: EventTemplate): JEPEvent {
    const { size, hash } = this.tip;
    const event = template.place(size, hash);
    this.#text += `${template.line(size, hash, event.event_hash)}\n`;
    this.#previous = this.tip;
    this.tip = extend(this.tip, event.event_hash);
    this.#events.push(event);
    return event;
  }

  /** Whether it is a repair, which belongs to the segment that needs it. */
  get isRepair(): boolean {
    return this.#end.damage !== undefined;
  }

  /** Makes this the first write of a new segment, with these events as its opening. */
  openSegment(events: readonly NewEvent[], previous: number, maxLineBytes: number): void {
    const start = { tip: this.tip, offset: this.#end.size, previous };
    for (const [index, event] of events.entries())
      this.add(prepare(index === 0 ? withSegmentStart(event, start) : event, maxLineBytes));
    this.#opensSegment = true;
  }

  finish(): Written | undefined {
    if (this.#text === '') return undefined;
    const { size, damage } = this.#end;
    const lines = encodeUtf8(this.#text);
    const last = lines.lastIndexOf(LF, lines.length - 2) + 1;
    return {
      events: this.#events,
      change: {
        cutAt: damage?.kind === 'torn_line' ? size : undefined,
        lines,
        opensSegment: this.#opensSegment,
      },
      cursor: { tip: this.tip, previous: this.#previous, offset: size + last, line: lines.subarray(last) },
    };
  }
}
