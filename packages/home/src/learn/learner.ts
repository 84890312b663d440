// Learns what a policy should allow from calls that ran, one call at a time and in bounded memory.
import type { JsonObject, JsonValue } from '@actect/core';
import { type Call, toolName } from '@actect/mcp-bind';
import { HOST_ACTIONS } from '../policy/capabilities.js';
import type { Finding } from './finding.js';
import { MAX_ADDRESS_LENGTH } from './texts.js';
import { Members, type Room } from './values.js';

/** What was learned of one tool. */
export interface Lesson {
  readonly action: string;
  readonly calls: number;
  /** Absent if the arguments cannot be listed. */
  readonly args?: ReadonlyMap<string, Finding>;
  /** Whether rules were left out, so that the mandate is not too large. */
  readonly isCut: boolean;
}

const MAX_TOOLS = 2000;
const MAX_SUMMARIES = 20_000;
/** A token has at most 64 KiB, which is 48 KiB of claims. The rest is for the other claims and the author's additions. */
const MAX_RULE_BYTES = 40_000;
/** A mandate's patterns have a limit of their own, within which this keeps them. */
const BYTES_FOR_A_PATTERN = 100;
/** A guard takes about four million steps to check a call, and refuses it after that. */
const MAX_STEPS = 3_000_000;
const STEPS_PER_CHARACTER = 100;

export class Learner {
  /** The calls that taught something. */
  calls = 0;
  /** By action, how often the host did more than connect, list and call tools. */
  readonly sessionActions = new Map<string, number>();
  readonly #tools = new Map<string, Members>();
  readonly #room: Room = { summaries: MAX_SUMMARIES };
  #callsLeftOut = 0;

  /** Says whether the call taught anything. Connecting and listing do not, since every mandate allows them. */
  add({ action, arguments: args, inputActions }: Call): boolean {
    const isTool = toolName(action) !== undefined;
    const others = [...(isTool || HOST_ACTIONS.includes(action) ? [] : [action]), ...inputActions];
    for (const other of others) this.sessionActions.set(other, (this.sessionActions.get(other) ?? 0) + 1);
    if (!isTool && others.length === 0) return false;
    this.calls++;
    if (isTool) this.#addToolCall(action, args);
    return true;
  }

  #addToolCall(action: string, args: JsonObject): void {
    if (!this.#tools.has(action) && this.#tools.size < MAX_TOOLS)
      this.#tools.set(action, new Members({ room: this.#room, depth: 0, openness: 'values' }));
    const members = this.#tools.get(action);
    if (members) members.add(args, mostStepsFor(args) > MAX_STEPS);
    else this.#callsLeftOut++;
  }

  /**
   * The tools by name. If they would not fit in one mandate, the largest lose their rules within lists and objects,
   * then those that were used least are left out. A tool is never opened to any arguments in order to save room.
   */
  lessons(): { lessons: Lesson[]; callsLeftOut: number } {
    const lessonOf = (action: string, isCut: boolean): Lesson => {
      const members = this.#tools.get(action) as Members;
      return { action, calls: members.count, args: members.findings(isCut ? 0 : Infinity), isCut };
    };
    const lessons = [...this.#tools.keys()].map((action) => lessonOf(action, false));
    let excess = lessons.reduce((sum, lesson) => sum + bytesOf(lesson), -MAX_RULE_BYTES);
    const fitted = lessons
      .map((whole) => ({ whole, bytes: bytesOf(whole) }))
      .sort((left, right) => right.bytes - left.bytes)
      .map(({ whole, bytes }) => {
        const cut = excess > 0 ? lessonOf(whole.action, true) : whole;
        const saved = bytes - bytesOf(cut);
        if (saved <= 0) return whole;
        excess -= saved;
        return cut;
      })
      .sort((left, right) => right.calls - left.calls);
    let callsLeftOut = this.#callsLeftOut;
    while (excess > 0) {
      const rarest = fitted.pop() as Lesson;
      excess -= bytesOf(rarest);
      callsLeftOut += rarest.calls;
    }
    return { lessons: fitted.sort((left, right) => (left.action < right.action ? -1 : 1)), callsLeftOut };
  }
}

/** No less than a lesson takes as a capability. */
function bytesOf({ action, args }: Lesson): number {
  return `{"action":"${action}","constraints":{"args":{}}},`.length + bytesOfMembers(args);
}

function bytesOfMembers(members: Finding['fields']): number {
  let bytes = 0;
  for (const [name, finding] of members ?? [])
    bytes += Buffer.byteLength(`${JSON.stringify(keyOf(name))}:,`) + bytesOfFinding(finding);
  return bytes;
}

function bytesOfFinding({ rules, each, fields }: Finding): number {
  return (
    Buffer.byteLength(JSON.stringify(rules)) +
    (rules.pattern ? BYTES_FOR_A_PATTERN : 0) +
    (each ? ',"each":'.length + bytesOfFinding(each) : 0) +
    (fields ? ',"fields":{}'.length + bytesOfMembers(fields) : 0)
  );
}

/** An unusual name is written as a JSON Pointer, in which a dot or a slash is surely a part of the name. */
export const keyOf = (name: string) =>
  /^[\w$@-]+$/.test(name) ? name : `/${name.replaceAll('~', '~0').replaceAll('/', '~1')}`;

/** No less than a guard takes to check a value against learned rules. Only a short string is matched to a pattern. */
function mostStepsFor(value: JsonValue): number {
  if (typeof value === 'string') {
    if (value.length <= MAX_ADDRESS_LENGTH) return STEPS_PER_CHARACTER * (value.length + 2);
    return 2 * STEPS_PER_CHARACTER + value.length;
  }
  let steps = 2 * STEPS_PER_CHARACTER;
  if (typeof value === 'object' && value !== null)
    for (const member of Object.values(value)) steps += mostStepsFor(member);
  return steps;
}
