// Parsed, JSON that is made of small values takes up to twenty times the room of its text. So a large text is checked
// and hashed a piece at a time, and only the members that someone reads are ever built.
import { canonicalJson, type JsonObject, type JsonValue } from '@actect/core';
import { closingQuote, createHasher, encodeBase64url, encodeUtf8 } from '@actect/core/internal';

/** Some items of a large array or members of a large object, as JSON of their own. */
interface Piece {
  readonly text: string;
  /** Set if the piece is one item that is large itself: where that item opens. In `text` it is left empty. */
  readonly inner?: number;
}

/** Canonical JSON (RFC 8785) in consecutive parts. */
type Parts = Iterable<string>;

/** For each object that `LargeJson.read` has given, its members' names and how to get their canonical values. */
const largeObjects = new WeakMap<JsonObject, () => Iterable<[string, string | Parts]>>();

export class LargeJson {
  readonly #text: string;
  readonly #pieceLength: number;
  /** Where each large array or object closes, by where it opens. */
  readonly #closings: ReadonlyMap<number, number>;
  readonly #root: number;

  private constructor(text: string, pieceLength: number, closings: Map<number, number>, root: number) {
    this.#text = text;
    this.#pieceLength = pieceLength;
    this.#closings = closings;
    this.#root = root;
  }

  /** Gives nothing unless the text is one object that is longer than a piece and nests no deeper than `maxDepth`. */
  static outline(text: string, pieceLength: number, maxDepth: number): LargeJson | undefined {
    if (text.length <= pieceLength) return undefined;
    const closings = new Map<number, number>();
    const openings: number[] = [];
    for (let index = 0; index < text.length; index++) {
      const character = text[index];
      if (character === '"') index = closingQuote(text, index);
      else if (character === '{' || character === '[') {
        if (openings.push(index) > maxDepth) return undefined;
      } else if (character === '}' || character === ']') {
        const opening = openings.pop() ?? index;
        if (index - opening > pieceLength) closings.set(opening, index);
      }
    }
    const root = text.indexOf('{');
    const closing = closings.get(root);
    const isAll = closing !== undefined && /^[ \t\n\r]*$/.test(text.slice(0, root) + text.slice(closing + 1));
    return isAll ? new LargeJson(text, pieceLength, closings, root) : undefined;
  }

  /** Puts all of the text through `parse`, and says whether no two pieces of an object have a name in common. */
  check(parse: (text: string) => JsonValue, opening = this.#root): boolean {
    const names: string[] = [];
    let isUnique = true;
    for (const { text, inner } of this.#pieces(opening)) {
      const value = parse(text) as object;
      if (!Array.isArray(value)) for (const name of Object.keys(value)) names.push(name);
      if (inner !== undefined && !this.check(parse, inner)) isUnique = false;
    }
    return isUnique && names.sort().every((name, index) => name !== names[index + 1]);
  }

  /** The value of a text that has been checked. A large member is parsed when it is first read. */
  read(opening = this.#root): JsonValue {
    if (this.#text[opening] === '[')
      return JSON.parse(this.#text.slice(opening, this.#closingOf(opening) + 1));
    const object: JsonObject = {};
    for (const { text, inner } of this.#pieces(opening)) {
      for (const [name, small] of Object.entries<JsonValue>(JSON.parse(text))) {
        let value = inner === undefined ? small : null;
        const get = () => {
          if (inner !== undefined) value ??= this.read(inner);
          return value;
        };
        Object.defineProperty(object, name, { get, enumerable: true, configurable: true });
      }
    }
    largeObjects.set(object, () => this.#members(opening));
    return object;
  }

  *#members(opening: number): Generator<[string, string | Parts]> {
    for (const { text, inner } of this.#pieces(opening)) {
      for (const [name, value] of Object.entries(JSON.parse(text))) {
        yield [name, inner === undefined ? canonicalJson(value) : this.#canonical(inner)];
      }
    }
  }

  *#canonical(opening: number): Generator<string> {
    if (this.#text[opening] === '{') return yield* canonicalObject(this.#members(opening));
    let separator = '';
    yield '[';
    for (const { text, inner } of this.#pieces(opening)) {
      yield separator;
      yield* inner === undefined ? [canonicalJson(JSON.parse(text)).slice(1, -1)] : this.#canonical(inner);
      separator = ',';
    }
    yield ']';
  }

  /** Cuts at commas: around each large item, and wherever a piece has grown long enough. */
  *#pieces(opening: number): Generator<Piece> {
    const text = this.#text;
    const closing = this.#closingOf(opening);
    const piece = (content: string, inner?: number): Piece => {
      if (content.trim() === '' && content.length < closing - opening - 1)
        throw new SyntaxError('a comma has no item');
      return { text: text[opening] + content + text[closing], inner };
    };
    let [start, itemStart, depth] = [opening + 1, opening + 1, 0];
    let inner: number | undefined;
    for (let index = start; index <= closing; index++) {
      const character = text[index];
      if (character === '"') index = closingQuote(text, index);
      else if (index === closing || (character === ',' && depth === 0)) {
        if (inner !== undefined) {
          if (itemStart > start) yield piece(text.slice(start, itemStart - 1));
          yield piece(text.slice(itemStart, inner + 1) + text.slice(this.#closingOf(inner), index), inner);
          [start, inner] = [index + 1, undefined];
        } else if (index === closing || index - start > this.#pieceLength) {
          yield piece(text.slice(start, index));
          start = index + 1;
        }
        itemStart = index + 1;
      } else if (character === '}' || character === ']') depth--;
      else if (character === '{' || character === '[') {
        if (depth > 0 || !this.#closings.has(index)) depth++;
        else [inner, index] = [index, this.#closingOf(index)];
      }
    }
  }

  #closingOf(opening: number): number {
    return this.#closings.get(opening) as number;
  }
}

export const isLarge = (object: JsonObject) => largeObjects.has(object);

/** An object's canonical JSON with some members replaced, or with `undefined` left out. It builds no large member. */
export function canonicalWith(
  object: JsonObject,
  replaced: Record<string, string | Parts | undefined>,
): Parts {
  const own =
    largeObjects.get(object)?.() ??
    Object.entries(object).map(([name, value]) => [name, canonicalJson(value)] as const);
  const kept = [...own].filter(([name]) => !Object.hasOwn(replaced, name));
  const added = Object.entries(replaced).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, value] as const],
  );
  return canonicalObject([...kept, ...added]);
}

/** The same as `digest` of the parts joined. */
export function digestParts(parts: Parts): string {
  const hasher = createHasher('sha256');
  let pending = '';
  for (const part of parts) {
    pending += part;
    if (pending.length < 65_536) continue;
    hasher.update(encodeUtf8(pending));
    pending = '';
  }
  hasher.update(encodeUtf8(pending));
  return encodeBase64url(hasher.digest());
}

/** Members go in the order of their names' UTF-16 units (RFC 8785 §3.2.3). Two arrays take less room than pairs. */
function* canonicalObject(members: Iterable<readonly [string, string | Parts]>): Generator<string> {
  const names: string[] = [];
  const values: (string | Parts)[] = [];
  for (const [name, value] of members) {
    names.push(name);
    values.push(value);
  }
  const order = Uint32Array.from(names.keys()).sort((left, right) =>
    (names[left] as string) < (names[right] as string) ? -1 : 1,
  );
  let separator = '';
  yield '{';
  for (const index of order) {
    const value = values[index] as string | Parts;
    yield `${separator}${JSON.stringify(names[index])}:`;
    yield* typeof value === 'string' ? [value] : value;
    separator = ',';
  }
  yield '}';
}
