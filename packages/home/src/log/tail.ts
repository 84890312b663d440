// The calls at a ledger's end. Its cost does not depend on how long the ledger is.
import { JEPEvent, type LedgerStorage } from '@actect/jep-ledger';
import { look, segmentAt } from '@actect/jep-ledger/internal';
import { type ChainedEntry, EntryReader } from './entries.js';

/** How far from the end reading begins. A call takes about 3 kB. */
const WINDOW_BYTES = 3 * 1024 * 1024;
const MAX_CALLS = 1000;
const NEWLINE = 0x0a;

interface Progress {
  readonly reader: EntryReader;
  /** The start of the first line that has not been read. */
  offset: number;
  ended: ChainedEntry[];
  isWhole: boolean;
}

export class LedgerTail {
  readonly #storage: LedgerStorage;
  readonly #knownChains: () => AsyncIterable<string[]>;
  #progress: Promise<Progress | undefined> = Promise.resolve(undefined);

  /** `knownChains` gives the mandates whose own entries may lie before the part that is read. */
  constructor(storage: LedgerStorage, knownChains: () => AsyncIterable<string[]>) {
    this.#storage = storage;
    this.#knownChains = knownChains;
  }

  /** The latest calls, newest first, and whether the ledger has no others. */
  async read(): Promise<{ calls: ChainedEntry[]; isWhole: boolean }> {
    // Readers take turns, and the one after a failure starts afresh.
    const advancing = this.#progress.then((progress) => this.#advance(progress));
    this.#progress = advancing.catch(() => undefined);
    const { reader, ended, isWhole } = await advancing;
    const calls = [...ended, ...reader.openCalls()].sort(
      (left, right) => right.entry.sequence - left.entry.sequence,
    );
    return { calls, isWhole };
  }

  async #advance(earlier: Progress | undefined): Promise<Progress> {
    const { size } = await look(this.#storage);
    const canGoOn = earlier && earlier.offset <= size && size - earlier.offset <= WINDOW_BYTES;
    const progress = canGoOn ? earlier : await this.#startAt(Math.max(0, size - WINDOW_BYTES));
    if (progress.offset === size) return progress;

    const { bytes, resumesWith } = await look(this.#storage, {
      offset: progress.offset,
      maxBytes: size - progress.offset,
    });
    if (resumesWith) {
      const { offset } = await segmentAt(this.#storage, progress.offset);
      // What lay before has been archived.
      return offset > progress.offset ? this.#advance({ ...progress, offset, isWhole: false }) : progress;
    }
    // A fresh start may fall within a line, and a writer may not have finished the last one.
    const start = canGoOn || progress.offset === 0 ? 0 : bytes.indexOf(NEWLINE) + 1;
    const end = bytes.lastIndexOf(NEWLINE) + 1;
    for (const line of new TextDecoder().decode(bytes.subarray(start, end)).split('\n').slice(0, -1)) {
      const found = progress.reader.read(JEPEvent.fromLine(line.trim()));
      if (found?.entry.kind === 'call') progress.ended.push(found);
    }
    progress.offset += end;
    progress.isWhole &&= progress.ended.length <= MAX_CALLS;
    progress.ended = progress.ended.slice(-MAX_CALLS);
    return progress;
  }

  async #startAt(offset: number): Promise<Progress> {
    const reader = new EntryReader();
    for await (const tokens of this.#knownChains()) reader.learn(tokens);
    return { reader, offset, ended: [], isWhole: offset === 0 };
  }
}
