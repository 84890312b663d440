// The policy file. policy.schema.json is made from this, and a test keeps the two alike.
import { quote } from '@actect/core/internal';
import * as z from 'zod/mini';
import { DURATION_FORMS, readDuration } from '../durations.js';
import { type PolicyVersion, PRESET_NAMES, PRESETS } from './presets.js';
import { SESSION_GROUP_NAMES } from './session.js';
import { didYouMean } from './spelling.js';

export const described = <Schema extends z.ZodMiniType>(schema: Schema, description: string): Schema =>
  schema.check(z.describe(description));
export const optional = <Schema extends z.ZodMiniType>(schema: Schema, description: string) =>
  described(z.optional(schema), description);

const count = z.int().check(z.minimum(0));
export const positive = z.int().check(z.minimum(1));
export const name = z.string().check(z.minLength(1));
export const oneOrMore = <Schema extends z.ZodMiniType>(schema: Schema) =>
  z.union([schema, z.array(schema).check(z.minLength(1))]);

/** An object with no other members. The message for a stray one lists those that there are. */
export function closed<Shape extends z.core.$ZodLooseShape>(noun: string, shape: Shape) {
  const known = Object.keys(shape).filter((key) => !key.startsWith('$'));
  return z.strictObject(shape, {
    error(issue) {
      if (issue.code !== 'unrecognized_keys') return undefined;
      const [stray = ''] = issue.keys;
      return `there is no ${noun} ${quote(stray)}${didYouMean(stray, known) || '.'} The ${noun}s are ${known.join(', ')}`;
    },
  });
}

const rate = closed('member', { calls: positive, seconds: positive });

export const ttl = z.union([
  positive,
  z.string().check(z.refine((text) => Boolean(readDuration(text)), `expected ${DURATION_FORMS}`)),
]);

const markName = z
  .string()
  .check(
    z.regex(
      /^[a-z][a-z0-9_-]{0,31}$/,
      'expected a name such as private: a small letter, then up to 31 small letters, digits, "-" or "_"',
    ),
  );
const marks = z.array(markName).check(z.minLength(1), z.maxLength(16));

function rulesSchema(version: PolicyVersion): z.ZodMiniType {
  const inner = z.lazy(() => rules);
  const rules: z.ZodMiniType = closed('rule', {
    optional: optional(z.boolean(), 'The argument may be left out.'),
    any: optional(z.literal(true), 'Any value.'),
    equals: optional(z.unknown(), 'This value.'),
    one_of: optional(z.array(z.unknown()).check(z.minLength(1)), 'One of these values.'),
    range: optional(
      closed('bound', { min: z.optional(z.number()), max: z.optional(z.number()) }),
      'A number within these bounds.',
    ),
    max_length: optional(count, 'A string or a list that is at most this long.'),
    glob: optional(oneOrMore(name), 'A string that matches one of these patterns.'),
    subpath: optional(oneOrMore(name), 'A path inside one of these absolute folders.'),
    url: optional(oneOrMore(name), 'A URL under one of these.'),
    each: optional(inner, 'A list in which every item meets these rules.'),
    ...(version >= 2 && {
      fields: optional(z.record(z.string(), inner), 'An object with these fields and no others. Version 2.'),
      pattern: optional(name, 'A string that this RE2 regular expression matches whole. Version 2.'),
      none_of: optional(
        z.array(z.unknown()).check(z.minLength(1)),
        'A plain value other than these. Version 2.',
      ),
      nullable: optional(z.boolean(), 'Null passes too. Version 2.'),
      files_under: optional(
        oneOrMore(name),
        'A file: URI inside one of these absolute folders, or a URI of another scheme. Version 2.',
      ),
    }),
  });
  return rules;
}

function entriesSchema(version: PolicyVersion) {
  const entry = closed('member', {
    ask: optional(z.boolean(), 'Each call waits for approval. In version 2, only under this alternative.'),
    args: optional(
      z.record(z.string(), rulesSchema(version)),
      'Rules by argument name or JSON Pointer. Any other argument is refused.',
    ),
    max_calls: optional(count, 'The most calls.'),
    rate: optional(rate, 'The most calls in a period.'),
    ...(version >= 2 && {
      total: optional(
        closed('member', { argument: name, max: z.number().check(z.minimum(0)) }),
        'The most that the amounts in this argument may add up to, over all calls. Version 2.',
      ),
      ask_over_total: optional(
        z.boolean(),
        'A call past the total waits for approval, and is not refused. Version 2.',
      ),
      marks: optional(marks, 'Names that a call leaves behind, by which later calls are judged. Version 2.'),
      ask_after: optional(marks, 'A call waits for approval once all of these marks are set. Version 2.'),
      refuse_after: optional(marks, 'A call is refused once all of these marks are set. Version 2.'),
      $comment: optional(
        z.union([z.string(), z.array(z.string())]),
        'A note, which is not signed. Version 2.',
      ),
    }),
  });
  return z.record(name, z.union([z.null(), z.literal(true), entry, z.array(entry).check(z.minLength(1))]));
}

/** What a file of this version may hold. Each version takes all the words of the one before. */
export function policySchema(version: PolicyVersion) {
  const entries = entriesSchema(version);
  const presets = PRESET_NAMES.filter((preset) => version >= 2 || PRESETS[preset].toolsInVersion1);
  return described(
    closed('member', {
      $schema: z.optional(z.string()),
      version: optional(z.literal([1, 2]), 'The version of this format. Default: 1.'),
      purpose: optional(name, 'What the mandate is for.'),
      aud: optional(oneOrMore(name), 'The servers that may accept the mandate.'),
      ttl: optional(ttl, 'How long it lasts: seconds, or a duration such as 1h30m.'),
      delegable: optional(count, 'How many levels further it may be delegated.'),
      max_calls: optional(count, 'The most calls of all tools together.'),
      rate: optional(rate, 'The most calls of all tools together in a period.'),
      preset: optional(
        oneOrMore(z.enum(presets)),
        'The tools of a well-known server. Version 1 has only those for files.',
      ),
      root: optional(
        oneOrMore(name),
        'The folders to which tools for files and Git, and file resources, are held. A relative one starts at this file.',
      ),
      ...(version >= 2 && {
        origin: optional(oneOrMore(name), 'The base URLs to which the tool "fetch" is held. Version 2.'),
        preset_marks: optional(
          z.array(markName),
          "The marks that the presets' tools set, in place of their own. Version 2.",
        ),
        marks_last: optional(ttl, 'How long a mark lasts: seconds, or a duration. Default: 8h. Version 2.'),
      }),
      session: optional(
        z.array(z.enum(SESSION_GROUP_NAMES)),
        'What a client may do beyond listing and calling tools.',
      ),
      tools: optional(entries, 'The tools that may be called. A list gives alternatives.'),
      actions: optional(entries, 'Other actions by their full names, such as mcp.session.read_resource.'),
    }),
    'What "actect grant" or "actect delegate" puts in a mandate.',
  );
}

export function policyJsonSchema(): object {
  return { title: 'actect policy', ...z.toJSONSchema(policySchema(2), { io: 'input' }) };
}
