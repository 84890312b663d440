/** By character code, with -1 for any character that is not a lowercase hex digit. */
const DIGITS = Int8Array.from({ length: 128 }, (_, code) =>
  '0123456789abcdef'.indexOf(String.fromCharCode(code)),
);
const KEY_WORDS = 4;
const SLOT_WORDS = KEY_WORDS + 1;

/**
 * A map from ids to small integers. Any event may name any earlier one as its parent, so replay must
 * remember every id; this keeps a generated one in 20 bytes, outside the garbage collector's heap.
 */
export class IdTable {
  /** Open addressing. A slot is an id's four words, then its value plus one, or zero if it is free. */
  #slots = new Int32Array(256 * SLOT_WORDS);
  #count = 0;
  readonly #otherIds = new Map<string, number>();
  /** The words of the id last looked up. */
  readonly #key = new Int32Array(KEY_WORDS);
  /** Secret, so that an archive's author cannot choose ids that share a slot. */
  readonly #seeds = crypto.getRandomValues(new Int32Array(KEY_WORDS));

  get(id: string): number | undefined {
    if (!this.#load(id)) return this.#otherIds.get(id);
    return this.#valueAt(this.#find());
  }

  /** Returns the value that the id had before. */
  set(id: string, value: number): number | undefined {
    if (!this.#load(id)) {
      const before = this.#otherIds.get(id);
      this.#otherIds.set(id, value);
      return before;
    }
    const slot = this.#find();
    const before = this.#valueAt(slot);
    this.#store(slot, value + 1);
    if (before === undefined && ++this.#count * SLOT_WORDS > 0.75 * this.#slots.length) this.#grow();
    return before;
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

  /** The slot that holds the key, or the free one where it belongs. */
  #find(): number {
    const slots = this.#slots;
    const key = this.#key;
    const mask = slots.length / SLOT_WORDS - 1;
    for (let index = this.#hash() & mask; ; index = (index + 1) & mask) {
      const slot = index * SLOT_WORDS;
      if (slots[slot + KEY_WORDS] === 0) return slot;
      let word = 0;
      while (word < KEY_WORDS && slots[slot + word] === key[word]) word++;
      if (word === KEY_WORDS) return slot;
    }
  }

  #hash(): number {
    let hash = 0;
    for (let word = 0; word < KEY_WORDS; word++) {
      hash = scramble(hash ^ scramble((this.#key[word] as number) ^ (this.#seeds[word] as number)));
    }
    return hash;
  }

  #valueAt(slot: number): number | undefined {
    const stored = this.#slots[slot + KEY_WORDS] as number;
    return stored === 0 ? undefined : stored - 1;
  }

  #store(slot: number, stored: number): void {
    for (let word = 0; word < KEY_WORDS; word++) this.#slots[slot + word] = this.#key[word] as number;
    this.#slots[slot + KEY_WORDS] = stored;
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(2 * old.length);
    for (let slot = 0; slot < old.length; slot += SLOT_WORDS) {
      const stored = old[slot + KEY_WORDS] as number;
      if (stored === 0) continue;
      for (let word = 0; word < KEY_WORDS; word++) this.#key[word] = old[slot + word] as number;
      this.#store(this.#find(), stored);
    }
  }
}

/** Spreads every bit of a word over all the others. The multipliers are MurmurHash3's. */
function scramble(word: number): number {
  const first = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return second ^ (second >>> 16);
}
