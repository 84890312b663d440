import { dirname, extname } from 'node:path';
import type { Rate } from '@actect/act';
import { parseJson } from '@actect/core';
import { quote } from '@actect/core/internal';
import { config, type core, type ZodMiniType } from 'zod/mini';
import en from 'zod/v4/locales/en.js';
import { toSeconds } from '../durations.js';
import { messageOf, usageError } from '../errors.js';
import { parseFile } from '../files.js';
import { actionOfTool, toRoot } from './names.js';
import type { Entry, Policy } from './policy.js';
import type { PolicyVersion, PresetName } from './presets.js';
import { policySchema } from './schema.js';
import type { SessionGroup } from './session.js';
import { parseYaml } from './yaml.js';

config(en());

type OneOrMore<Item> = Item | Item[];
type StatedEntry = Entry & { $comment?: unknown };
type Entries = Record<string, null | true | OneOrMore<StatedEntry>>;

interface PolicyFile {
  version?: PolicyVersion;
  purpose?: string;
  aud?: OneOrMore<string>;
  ttl?: number | string;
  delegable?: number;
  max_calls?: number;
  rate?: Rate;
  preset?: OneOrMore<PresetName>;
  root?: OneOrMore<string>;
  origin?: OneOrMore<string>;
  preset_marks?: string[];
  marks_last?: number | string;
  session?: SessionGroup[];
  tools?: Entries;
  actions?: Entries;
}

export function readPolicyFile(path: string): Promise<Policy> {
  return parseFile(path, 'the policy file', (text) => {
    const value = extname(path).toLowerCase() === '.json' ? parseJson(text) : parseYaml(text);
    if (value === null) throw new Error('it states nothing');
    assertWellFormed(value);
    // The value as it was read, since the schema's copy would lack a member named `__proto__`.
    return toPolicy(value, dirname(path));
  });
}

/** Takes what a policy file would hold, as an object. A relative root starts at the working directory. */
export function readPolicyObject(policy: object): Policy {
  try {
    const value: unknown = JSON.parse(JSON.stringify(policy, refuseUnset));
    assertWellFormed(value);
    return toPolicy(value, '.');
  } catch (error) {
    throw usageError(`cannot use the policy: ${messageOf(error)}`);
  }
}

/** JSON would drop such a member, so an unset variable would take a limit away. */
function refuseUnset(name: string, value: unknown): unknown {
  if (!['undefined', 'function', 'symbol'].includes(typeof value)) return value;
  throw new Error(
    `${name ? quote(name) : 'it'} is ${typeof value === 'undefined' ? 'undefined' : `a ${typeof value}`}; give it a value that JSON can hold`,
  );
}

/** Takes a policy in which `faultInPolicy` found nothing. A relative root starts at `folder`. */
export function policyOf(value: object, folder: string): Policy {
  return toPolicy(value, folder);
}

/** What is wrong with a file's data, and where. `member` is a name at that place which does not belong there. */
export interface Fault {
  readonly path: readonly PropertyKey[];
  readonly member?: string;
  readonly message: string;
}

export function faultIn(schema: ZodMiniType, value: unknown, describe = describeFault): Fault | undefined {
  const issue = schema.safeParse(value, { reportInput: true }).error?.issues[0];
  return issue && describeIssue(issue, [], describe);
}

export function faultInPolicy(value: unknown): Fault | undefined {
  const fault = faultIn(policySchema(2), value);
  if (fault || (value as PolicyFile).version === 2) return fault;
  return faultIn(policySchema(1), value, describeNewerWord);
}

function assertWellFormed(value: unknown): asserts value is PolicyFile {
  const fault = faultInPolicy(value);
  if (fault)
    throw new Error(`${fault.path.length > 0 ? `at ${fault.path.join('.')}: ` : ''}${fault.message}`);
}

type Issue = core.$ZodIssue;

function describeFault(issue: Issue): string {
  if (issue.code === 'invalid_value') return `expected ${issue.values.map(String).join(' or ')}`;
  if (issue.code !== 'invalid_union') return issue.message.replace(/^Invalid input: /, '');
  const expected = issue.errors.flatMap(([first]) =>
    first?.code === 'invalid_value' ? first.values : (first as core.$ZodIssueInvalidType).expected,
  );
  return `expected ${expected.map(String).join(' or ')}`;
}

/** For a file that would be valid in version 2, so the issue is a member or a preset that version 1 lacks. */
function describeNewerWord(issue: Issue): string {
  const word = issue.code === 'unrecognized_keys' ? issue.keys[0] : issue.input;
  return (
    `${quote(String(word))} is new in version 2, so write "version: 2" at the top. In that version, "ask" applies ` +
    'only to its own alternative, presets set marks, and the preset fs-write also grants append_file and copy_file'
  );
}

/** Of a union's complaints, the one from the alternative that the author evidently meant. */
function describeIssue(
  issue: Issue,
  outer: readonly PropertyKey[],
  describe: (issue: Issue) => string,
): Fault {
  const path = [...outer, ...issue.path];
  const isOfShape = ({ code, path }: Issue) =>
    path.length === 0 && (code === 'invalid_type' || code === 'invalid_value');
  const complaints = issue.code === 'invalid_union' ? issue.errors.flatMap(([first]) => first ?? []) : [];
  const meant = complaints.find((complaint) => !isOfShape(complaint));
  if (meant) return describeIssue(meant, path, describe);
  return {
    path,
    member: issue.code === 'unrecognized_keys' ? issue.keys[0] : undefined,
    message: describe(issue),
  };
}

function toPolicy(file: PolicyFile, folder: string): Policy {
  const { version = 1, purpose, aud, ttl, delegable, max_calls, rate } = file;
  const { preset = [], root = [], origin = [], session = [] } = file;
  const entries = new Map<string, Entry[]>();
  const ask: string[] = [];
  const stated = [
    ...Object.entries(file.tools ?? {}).map(([tool, entry]) => [actionOfTool(tool), entry] as const),
    ...Object.entries(file.actions ?? {}),
  ];
  for (const [action, entry] of stated) {
    if (entries.has(action)) throw new Error(`${action} is under both "tools" and "actions"`);
    const alternatives = entry === null || entry === true ? [{}] : [entry].flat();
    // Asking for a whole action needs no constraint, so a 0.1.0 guard can enforce it too.
    const asksAlways = alternatives[version === 1 ? 'some' : 'every']((choice: Entry) => choice.ask);
    if (asksAlways) ask.push(action);
    entries.set(
      action,
      alternatives.map((choice) => toEntry(choice, asksAlways)),
    );
  }
  return {
    version,
    purpose,
    aud: aud === undefined ? undefined : [aud].flat(),
    ttl: toSeconds(ttl),
    marksLast: toSeconds(file.marks_last),
    presetMarks: file.preset_marks,
    delegable,
    maxCalls: max_calls,
    rate,
    presets: [preset].flat(),
    roots: [root].flat().map((path) => toRoot(path, folder)),
    origins: [origin].flat(),
    session,
    entries,
    ask,
  };
}

function toEntry({ ask, $comment: _comment, ...constraints }: StatedEntry, asksAlways: boolean): Entry {
  return ask && !asksAlways ? { ...constraints, ask } : constraints;
}
