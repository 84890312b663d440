import type { ArgumentRules } from '@actect/act';

/** The rules that were learned for one value. */
export interface Finding {
  readonly rules: Omit<ArgumentRules, 'each' | 'fields'>;
  /** Why, in counts. It quotes no value. */
  readonly evidence: string;
  readonly each?: Finding;
  readonly fields?: ReadonlyMap<string, Finding>;
}

/** Twice the most that was seen, rounded up to 1, 2 or 5 times a power of ten. It leaves room, and tells little. */
export function withRoom(most: number, least: number): number {
  const wanted = Math.max(2 * most, least);
  const power = 10 ** Math.floor(Math.log10(wanted));
  return power * ([1, 2, 5].find((step) => step * power >= wanted) ?? 10);
}

const MAX_CHOICES = 12;
const MAX_CHANCE_OF_NEWS = 0.05;

/** Counts the different values, until there are too many for a list. */
export class Choices<Value> {
  readonly #counts = new Map<Value, number>();

  add(value: Value): void {
    if (this.#counts.size <= MAX_CHOICES) this.#counts.set(value, (this.#counts.get(value) ?? 0) + 1);
  }

  /** How many different values there were, or one more than a list holds. */
  get variety(): number {
    return this.#counts.size;
  }

  /**
   * The values, if the next is likely to be among them. The share of values that came only once estimates the
   * chance of a new one (Good and Turing). One is added to them, so that a few calls prove nothing.
   */
  settled(): Value[] | undefined {
    const counts = [...this.#counts.values()];
    const total = counts.reduce((sum, count) => sum + count, 0);
    const chanceOfNews = (counts.filter((count) => count === 1).length + 1) / total;
    if (counts.length > MAX_CHOICES || chanceOfNews > MAX_CHANCE_OF_NEWS) return undefined;
    return [...this.#counts.keys()].sort();
  }
}
