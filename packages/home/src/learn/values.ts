// A summary of the values that one argument, field or list item has had. Its size does not grow with their number.
import type { JsonObject, JsonValue } from '@actect/core';
import { counted } from '../text.js';
import { Choices, type Finding, withRoom } from './finding.js';
import { isHarmlessName, type Openness, opennessOf } from './privacy.js';
import { Texts } from './texts.js';

const MAX_DEPTH = 6;
const MAX_MEMBERS = 60;
const OBJECTS_FOR_FIELDS = 3;
const MAX_SHARE_OF_NEW_NAMES = 0.1;

/** How many more summaries a learner may hold. */
export interface Room {
  summaries: number;
}

interface Position {
  readonly room: Room;
  readonly depth: number;
  readonly openness: Openness;
}

/** A policy would take `*` and `a[0].b` for wildcards, and refuse them. */
const canBeListed = (name: string) => isHarmlessName(name) && !/\*|\[[\d:]*\]\./.test(name);

/** The members of a call's arguments, or of an object among them. */
export class Members {
  count = 0;
  /** Absent once a name cannot be listed. */
  #byName: Map<string, Values> | undefined = new Map();
  readonly #position: Position;

  constructor(position: Position) {
    this.#position = position;
  }

  /** With `isShallow`, the lists and objects among the members get no rules for what they hold. */
  add(object: JsonObject, isShallow = false): void {
    this.count++;
    for (const [name, value] of Object.entries(object)) {
      const values = this.#byName?.get(name) ?? this.#admit(name);
      if (!values) return;
      values.add(value, isShallow);
    }
  }

  #admit(name: string): Values | undefined {
    const { room, depth, openness } = this.#position;
    // Within an object a name may be data, so only one that a program would choose is copied.
    const isName = canBeListed(name) && (depth === 0 || /^[$@_]*[a-z][\w-]*$/.test(name));
    if (!this.#byName || !isName || this.#byName.size >= MAX_MEMBERS || room.summaries-- <= 0) {
      this.#byName = undefined;
      return undefined;
    }
    const values = new Values({ room, depth: depth + 1, openness: opennessOf(name, openness) });
    this.#byName.set(name, values);
    return values;
  }

  /** Whether the names recur, as a record's do. Those of a table, such as scores by player, keep changing. */
  get isRecord(): boolean {
    const seenOnce = [...(this.#byName?.values() ?? [])].filter(({ count }) => count === 1).length;
    return this.count >= OBJECTS_FOR_FIELDS && seenOnce <= MAX_SHARE_OF_NEW_NAMES * this.count;
  }

  /** `levels` is how far the rules may reach into lists and objects. */
  findings(levels: number): Map<string, Finding> | undefined {
    if (!this.#byName) return undefined;
    const findings = new Map<string, Finding>();
    for (const [name, values] of this.#byName) {
      const found = values.finding(levels);
      const missing = this.count - values.count;
      const optional = {
        rules: { ...found.rules, optional: true },
        evidence: `${found.evidence}; left out ${counted(missing, 'time')}`,
      };
      findings.set(name, missing > 0 ? { ...found, ...optional } : found);
    }
    return findings;
  }
}

const anything = (evidence: string): Finding => ({ rules: { any: true }, evidence });

class Values {
  count = 0;
  #nulls = 0;
  #isShallow: boolean;
  #texts?: Texts;
  #flags?: Choices<boolean>;
  #numbers?: { least: number; most: number };
  #lists?: { longest: number; items: Values };
  #objects?: Members;
  readonly #position: Position;

  constructor(position: Position) {
    this.#position = position;
    this.#isShallow = position.depth >= MAX_DEPTH;
  }

  add(value: JsonValue, isShallow = false): void {
    const position = this.#position;
    this.count++;
    this.#isShallow ||= isShallow;
    if (value === null) {
      this.#nulls++;
    } else if (typeof value === 'string') {
      this.#texts ??= new Texts(position.openness);
      this.#texts.add(value);
    } else if (typeof value === 'boolean') {
      this.#flags ??= new Choices();
      this.#flags.add(value);
    } else if (typeof value === 'number') {
      const { least = 0, most = 0 } = this.#numbers ?? {};
      this.#numbers = { least: Math.min(least, value), most: Math.max(most, value) };
    } else if (Array.isArray(value)) {
      this.#lists ??= { longest: 0, items: new Values({ ...position, depth: position.depth + 1 }) };
      this.#lists.longest = Math.max(this.#lists.longest, value.length);
      if (!this.#isShallow) for (const item of value) this.#lists.items.add(item);
    } else {
      this.#objects ??= new Members(position);
      if (!this.#isShallow) this.#objects.add(value as JsonObject);
    }
  }

  finding(levels: number): Finding {
    if (this.#nulls === this.count) return anything(`${counted(this.count, 'null')}, and no other value`);
    const found = this.#findingWithoutNulls(this.#isShallow ? 0 : levels);
    if (this.#nulls === 0 || found.rules.any) return found;
    const evidence = `${found.evidence}; null ${counted(this.#nulls, 'time')}`;
    return { ...found, rules: { ...found.rules, nullable: true }, evidence };
  }

  #findingWithoutNulls(levels: number): Finding {
    const all = (noun: string) => counted(this.count - this.#nulls, noun);
    const kinds = [this.#texts, this.#flags, this.#numbers, this.#lists, this.#objects].filter(Boolean);
    if (kinds.length > 1) return anything(`${all('value')} of several types`);
    if (this.#texts) return this.#texts.finding();
    if (this.#flags) {
      const settled = this.#position.openness === 'values' && this.#flags.settled();
      return {
        rules: { one_of: settled || [false, true] },
        evidence: `${all('flag')}, always from this list`,
      };
    }
    if (this.#numbers) {
      if (this.#position.openness === 'length') return { rules: { range: {} }, evidence: all('number') };
      return {
        rules: { range: rangeAround(this.#numbers) },
        evidence: `${all('number')}, within half this range`,
      };
    }
    if (this.#lists) {
      const { longest, items } = this.#lists;
      const each = levels > 0 && items.count > 0 ? items.finding(levels - 1) : undefined;
      const evidence = `${all('list')}, at most half this long`;
      return { rules: { max_length: withRoom(longest, 10) }, each, evidence };
    }
    const fields = levels > 0 && this.#objects?.isRecord ? this.#objects.findings(levels - 1) : undefined;
    if (fields) return { rules: {}, fields, evidence: `${all('object')} with these fields` };
    return anything(`${all('object')}, too few, too varied or too large to list their fields`);
  }
}

/** A bound that a policy file cannot hold exactly is left out. */
function rangeAround({ least, most }: { least: number; most: number }): { min?: number; max?: number } {
  const [min, max] = [least < 0 ? -withRoom(-least, 10) : 0, withRoom(most, 10)];
  return { ...(Number.isSafeInteger(min) && { min }), ...(Number.isSafeInteger(max) && { max }) };
}
