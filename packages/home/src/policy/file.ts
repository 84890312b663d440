import { dirname, extname } from 'node:path';
import type { Rate } from '@actect/act';
import { parseJson } from '@actect/core';
import { config, type core } from 'zod/mini';
import en from 'zod/v4/locales/en.js';
import { readDuration } from '../durations.js';
import { parseFile } from '../files.js';
import { actionOfTool, toRoot } from './flags.js';
import type { Entry, Policy } from './policy.js';
import type { PresetName } from './presets.js';
import { policySchema } from './schema.js';
import type { SessionGroup } from './session.js';
import { parseYaml } from './yaml.js';

config(en());

type OneOrMore<Item> = Item | Item[];
type Entries = Record<string, null | true | OneOrMore<Entry>>;

interface PolicyFile {
  purpose?: string;
  aud?: OneOrMore<string>;
  ttl?: number | string;
  delegable?: number;
  max_calls?: number;
  rate?: Rate;
  preset?: OneOrMore<PresetName>;
  root?: OneOrMore<string>;
  session?: SessionGroup[];
  tools?: Entries;
  actions?: Entries;
}

export function readPolicyFile(path: string): Promise<Policy> {
  return parseFile(path, 'the policy file', (text) => {
    const value = extname(path).toLowerCase() === '.json' ? parseJson(text) : parseYaml(text);
    if (value === null) throw new Error('it states nothing');
    const [issue] = policySchema.safeParse(value, { reportInput: true }).error?.issues ?? [];
    if (issue) throw new Error(describeIssue(issue, []));
    // The value as it was read, since the schema's copy would lack a member named `__proto__`.
    return toPolicy(value as PolicyFile, dirname(path));
  });
}

/** Of a union's complaints, the one from the alternative that the author evidently meant. */
function describeIssue(issue: core.$ZodIssue, outer: readonly PropertyKey[]): string {
  const path = [...outer, ...issue.path];
  const where = path.length > 0 ? `at ${path.join('.')}: ` : '';
  if (issue.code !== 'invalid_union') return where + issue.message.replace(/^Invalid input: /, '');

  const complaints = issue.errors.flatMap(([first]) => first ?? []);
  const isOfShape = ({ code, path }: core.$ZodIssue) =>
    path.length === 0 && (code === 'invalid_type' || code === 'invalid_value');
  const meant = complaints.find((complaint) => !isOfShape(complaint));
  if (meant) return describeIssue(meant, path);
  const expected = complaints.flatMap((complaint) =>
    complaint.code === 'invalid_value' ? complaint.values : (complaint as core.$ZodIssueInvalidType).expected,
  );
  return `${where}expected ${expected.map(String).join(' or ')}`;
}

function toPolicy(file: PolicyFile, folder: string): Policy {
  const { purpose, aud, ttl, delegable, max_calls, rate, preset = [], root = [], session = [] } = file;
  const entries = new Map<string, Entry[]>();
  const stated = [
    ...Object.entries(file.tools ?? {}).map(([tool, entry]) => [actionOfTool(tool), entry] as const),
    ...Object.entries(file.actions ?? {}),
  ];
  for (const [action, entry] of stated) {
    if (entries.has(action)) throw new Error(`${action} is under both "tools" and "actions"`);
    entries.set(action, entry === null || entry === true ? [{}] : [entry].flat());
  }
  return {
    purpose,
    aud: aud === undefined ? undefined : [aud].flat(),
    ttl: typeof ttl === 'string' ? readDuration(ttl) : ttl,
    delegable,
    maxCalls: max_calls,
    rate,
    presets: [preset].flat(),
    roots: [root].flat().map((path) => toRoot(path, folder)),
    session,
    entries,
    ask: [...entries].filter(([, choices]) => choices.some(({ ask }) => ask)).map(([action]) => action),
  };
}
