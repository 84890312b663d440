// Finds a few events of a long ledger without reading the rest. Whoever asks first brings the index up to date, so a
// guard spends nothing on it.
import { readEvidence } from '@actect/guard';
import { JEPEvent, LedgerError, type LedgerStorage, type TreeHead } from '@actect/jep-ledger';
import {
  DEFAULT_MAX_LINE_BYTES,
  eventLeafHash,
  type Frontier,
  frontierOf,
  grow,
  LineSplitter,
  lineText,
  look,
  Prover,
  type SegmentStart,
} from '@actect/jep-ledger/internal';
import { chainsWith, FOR_ALL, identitiesIn, noteEvent, OPEN_CALL, revocationsOf } from './citations.js';
import type { EventRow, IndexTables } from './tables.js';

/** Room for the longest line, and as much again. */
const PAGE_BYTES = 2 * DEFAULT_MAX_LINE_BYTES;

const stale = () =>
  new LedgerError('LEDGER_TAIL_CHANGED', 'the ledger no longer holds an event that was indexed');

export class LedgerIndex {
  /** The sequence of the first event that has not been archived. */
  readonly start: number;
  /** The sequence, and the offset, after the last event. */
  end: { size: number; offset: number };
  readonly #tables: IndexTables;
  readonly #storage: LedgerStorage;
  readonly #earlierTree: Frontier;

  constructor(tables: IndexTables, storage: LedgerStorage, first: SegmentStart | undefined) {
    this.#tables = tables;
    this.#storage = storage;
    this.#earlierTree = first?.tip.tree;
    this.start = first?.tip.size ?? 0;
    this.end = { size: this.start, offset: first?.offset ?? 0 };
  }

  /** It begins afresh if the ledger was archived, restored or replaced since the last time. */
  async update(): Promise<void> {
    const tables = this.#tables;
    const [first, last] = await tables.read(() => [tables.first(), tables.last()]);
    const isCurrent = first?.sequence === this.start && (await this.#read(last as EventRow).catch(ifRefused));
    if (first && !isCurrent) await tables.write(() => tables.clear());
    while (await this.#addPage());
  }

  /** The first event by which the evidence had reached a time. */
  firstSince(time: number): Promise<number> {
    return this.#tables.read(() => {
      let [low, high] = [this.start, this.end.size];
      while (low < high) {
        const middle = Math.floor((low + high) / 2);
        if ((this.#tables.row(middle)?.reached ?? time) < time) low = middle + 1;
        else high = middle;
      }
      return low;
    });
  }

  async offsetOf(sequence: number): Promise<number> {
    return (await this.#tables.read(() => this.#tables.row(sequence)))?.offset ?? this.end.offset;
  }

  /** The events before a sequence that later ones cite, and the decisions of the calls that are still open. */
  async *eventsCitedFrom(sequence: number): AsyncGenerator<JEPEvent> {
    const tables = this.#tables;
    yield* this.#eventsAt(
      await tables.read(() => [...tables.citedFrom(sequence), ...tables.namedAs(OPEN_CALL)]),
      sequence,
    );
  }

  async *eventsFrom(sequence: number): AsyncGenerator<JEPEvent> {
    for (let offset = await this.offsetOf(sequence); offset < this.end.offset; ) {
      const lines = await this.#linesAt(offset, this.end.offset);
      if (lines.length === 0) throw stale();
      for (const { text, end } of lines) {
        offset = end;
        yield JEPEvent.fromLine(text);
      }
    }
  }

  /** At least the events that bear on a mandate or its descendants, in order. */
  async *eventsUnder(identity: string): AsyncGenerator<JEPEvent> {
    const tables = this.#tables;
    const chains = await tables.read(() => tables.named(chainsWith(identity)));
    const lineage = new Set<string>();
    for await (const event of this.#eventsAt(chains)) {
      const evidence = readEvidence(event);
      for (const each of evidence?.kind === 'mandate' ? identitiesIn(evidence.chain) : []) lineage.add(each);
    }
    const found = await tables.read(() => [
      ...tables.named(FOR_ALL),
      ...chains.flatMap((chain) => tables.under(chain)),
      ...[...lineage].flatMap((each) => tables.named(revocationsOf(each))),
    ]);
    yield* this.#eventsAt(found);
  }

  /** The inclusion paths of events. Check each, since nothing else vouches for the index. */
  prove(sequences: readonly number[], head: TreeHead): Promise<string[][]> {
    const prover = new Prover(head.size);
    const paths = sequences.map((sequence) => prover.inclusion(sequence));
    return this.#tables.read(() => {
      prover.lookUp(this.#subtree);
      return paths.map((path) => path());
    });
  }

  readonly #subtree = (start: number, end: number): string => {
    let peak = this.#earlierTree;
    while (peak && peak.end > end) peak = peak.left;
    return peak?.end === end ? peak.hash : this.#tables.subtree(start, end);
  };

  /** Those events, and all that they cite, as far as they come before a sequence. */
  async *#eventsAt(sequences: readonly number[], before = this.end.size): AsyncGenerator<JEPEvent> {
    const rows = await this.#tables.read(() => {
      const wanted = new Set(sequences);
      const found: EventRow[] = [];
      for (const sequence of wanted) {
        const row = sequence < before ? this.#tables.row(sequence) : undefined;
        if (row) found.push(row);
        for (const cited of [row?.chain, row?.began, row?.earlier])
          if (cited !== undefined) wanted.add(cited);
      }
      return found.sort((first, second) => first.sequence - second.sequence);
    });
    let page: { offset: number; bytes: Uint8Array } | undefined;
    for (const [at, row] of rows.entries()) {
      if (!page || row.offset + row.length > page.offset + page.bytes.length) {
        // One read serves the rows that lie close together.
        const last =
          rows.slice(at, at + 1000).findLast(({ offset }) => offset - row.offset < PAGE_BYTES) ?? row;
        const { bytes } = await look(this.#storage, {
          offset: row.offset,
          maxBytes: last.offset + last.length - row.offset,
        });
        page = { offset: row.offset, bytes };
      }
      yield await this.#read(row, page.bytes.subarray(row.offset - page.offset));
    }
  }

  async #read({ sequence, offset, length }: EventRow, bytes?: Uint8Array): Promise<JEPEvent> {
    bytes ??= (await look(this.#storage, { offset, maxBytes: length })).bytes;
    const event = JEPEvent.fromLine(lineText(bytes.subarray(0, length)));
    const leaf = await this.#tables.read(() => this.#tables.subtree(sequence, sequence + 1));
    if (event.sequence !== sequence || eventLeafHash(event.event_hash) !== leaf) throw stale();
    return event;
  }

  /** Says whether there may be more. Another process may add the same page first. */
  async #addPage(): Promise<boolean> {
    const tables = this.#tables;
    const last = await tables.read(() => tables.last());
    if (last) this.end = { size: last.sequence + 1, offset: last.offset + last.length };
    const lines = await this.#linesAt(this.end.offset);
    if (lines.length === 0) return false;
    await tables.write(() => {
      if (tables.last()?.sequence !== last?.sequence) return;
      let tree = frontierOf(this.end.size, this.#subtree);
      let reached = last?.reached ?? 0;
      for (const { text, offset, end } of lines) {
        const event = JEPEvent.fromLine(text);
        const { sequence } = event;
        if (sequence !== (tree?.end ?? 0))
          throw new LedgerError('LEDGER_SEQUENCE_MISMATCH', `event ${sequence} is out of its place`);
        const subtrees: string[] = [];
        tree = grow(tree, eventLeafHash(event.event_hash), (_start, _end, hash) => subtrees.push(hash));
        const evidence = readEvidence(event);
        reached = Math.max(reached, evidence?.time ?? 0);
        const cited = evidence && noteEvent(tables, event, evidence);
        tables.add({ sequence, offset, length: end - offset, reached, ...cited }, subtrees);
      }
    });
    return true;
  }

  /** The whole lines in a page. Each ends after the first byte of its line ending. */
  async #linesAt(start: number, end = Number.POSITIVE_INFINITY) {
    const { bytes, resumesWith } = await look(this.#storage, {
      offset: start,
      maxBytes: Math.min(PAGE_BYTES, end - start),
    });
    if (resumesWith) throw stale();
    return [...new LineSplitter(DEFAULT_MAX_LINE_BYTES).split(bytes)]
      .map((line) => ({
        text: lineText(line.bytes),
        offset: start + line.offset,
        end: start + line.offset + line.bytes.length + 1,
      }))
      .filter(({ text }) => text !== '');
  }
}

function ifRefused(error: unknown): undefined {
  if (!(error instanceof LedgerError)) throw error;
}
