/** By character code, with -1 for any character that is not a lowercase hex digit. */
const DIGITS = Int8Array.from({ length: 128 }, (_, code) =>
  '0123456789abcdef'.indexOf(String.fromCharCode(code)),
);
const KEY_WORDS = 4;
/** An entry is an id's four words, its value, and the number of the next entry in its bucket. */
const [VALUE, NEXT, ENTRY_WORDS] = [KEY_WORDS, KEY_WORDS + 1, KEY_WORDS + 2];
const BLOCK_ENTRIES = 1024;

/**
 * A map from ids to small integers. Any event may name any earlier one as its parent, so replay must
 * remember every id; this keeps a generated one in about 30 bytes, outside the garbage collector's heap.
 */
export class IdTable {
  /** Entries are numbered from 1 and never move, so a table that grows is not in memory twice. */
  readonly #blocks = [new Int32Array(BLOCK_ENTRIES * ENTRY_WORDS)];
  /** The number of each bucket's first entry, or zero. */
  #buckets = new Int32Array(BLOCK_ENTRIES);
  #count = 0;
  readonly #otherIds = new Map<string, number>();
  /** The words of the id last looked up. */
  readonly #key = new Int32Array(KEY_WORDS);
  /** Secret, so that an archive's author cannot choose ids that share a bucket. */
  readonly #seeds = crypto.getRandomValues(new Int32Array(KEY_WORDS));

  get(id: string): number | undefined {
    if (!this.#load(id)) return this.#otherIds.get(id);
    const entry = this.#find();
    return entry === 0 ? undefined : this.#blockOf(entry)[startOf(entry) + VALUE];
  }

  /** Returns the value that the id had before. */
  set(id: string, value: number): number | undefined {
    if (!this.#load(id)) {
      const before = this.#otherIds.get(id);
      this.#otherIds.set(id, value);
      return before;
    }
    const known = this.#find();
    const entry = known || this.#add();
    const block = this.#blockOf(entry);
    const before = block[startOf(entry) + VALUE];
    block[startOf(entry) + VALUE] = value;
    return known === 0 ? undefined : before;
  }

  /** Takes the id as the key, if it is 32 lowercase hex digits. */
  #load(id: string): boolean {
    if (id.length !== 8 * KEY_WORDS) return false;
    let allDigits = 0;
    for (let word = 0; word < KEY_WORDS; word++) {
      let bits = 0;
      for (let index = 8 * word; index < 8 * word + 8; index++) {
        const digit = DIGITS[id.charCodeAt(index)] ?? -1;
        allDigits |= digit;
        bits = (bits << 4) | digit;
      }
      this.#key[word] = bits;
    }
    return allDigits >= 0;
  }

  /** The number of the entry that holds the key, or zero. */
  #find(): number {
    let entry = this.#buckets[this.#bucketOf(this.#key, 0)] as number;
    while (entry !== 0) {
      const block = this.#blockOf(entry);
      const start = startOf(entry);
      let word = 0;
      while (word < KEY_WORDS && block[start + word] === this.#key[word]) word++;
      if (word === KEY_WORDS) break;
      entry = block[start + NEXT] as number;
    }
    return entry;
  }

  #add(): number {
    const entry = ++this.#count;
    if (startOf(entry) === 0) this.#blocks.push(new Int32Array(BLOCK_ENTRIES * ENTRY_WORDS));
    if (entry > this.#buckets.length) {
      this.#buckets = new Int32Array(2 * this.#buckets.length);
      for (let earlier = 1; earlier < entry; earlier++) this.#link(earlier);
    }
    const block = this.#blockOf(entry);
    for (let word = 0; word < KEY_WORDS; word++) block[startOf(entry) + word] = this.#key[word] as number;
    this.#link(entry);
    return entry;
  }

  #link(entry: number): void {
    const block = this.#blockOf(entry);
    const bucket = this.#bucketOf(block, startOf(entry));
    block[startOf(entry) + NEXT] = this.#buckets[bucket] as number;
    this.#buckets[bucket] = entry;
  }

  #bucketOf(words: Int32Array, start: number): number {
    let hash = 0;
    for (let word = 0; word < KEY_WORDS; word++) {
      hash = scramble(hash ^ scramble((words[start + word] as number) ^ (this.#seeds[word] as number)));
    }
    return hash & (this.#buckets.length - 1);
  }

  #blockOf(entry: number): Int32Array {
    return this.#blocks[Math.floor(entry / BLOCK_ENTRIES)] as Int32Array;
  }
}

const startOf = (entry: number) => (entry % BLOCK_ENTRIES) * ENTRY_WORDS;

/** Spreads every bit of a word over all the others. The multipliers are MurmurHash3's. */
function scramble(word: number): number {
  const first = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return second ^ (second >>> 16);
}
