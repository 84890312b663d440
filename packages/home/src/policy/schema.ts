// The policy file. policy.schema.json is made from this, and a test keeps the two alike.
import * as z from 'zod/mini';
import { DURATION_FORMS, readDuration } from '../durations.js';
import { PRESET_NAMES } from './presets.js';
import { SESSION_GROUP_NAMES } from './session.js';

const described = <Schema extends z.ZodMiniType>(schema: Schema, description: string): Schema =>
  schema.check(z.describe(description));
const optional = <Schema extends z.ZodMiniType>(schema: Schema, description: string) =>
  described(z.optional(schema), description);

const count = z.int().check(z.minimum(0));
const positive = z.int().check(z.minimum(1));
const name = z.string().check(z.minLength(1));
const oneOrMore = <Schema extends z.ZodMiniType>(schema: Schema) =>
  z.union([schema, z.array(schema).check(z.minLength(1))]);
const rate = z.strictObject({ calls: positive, seconds: positive });

const rules: z.ZodMiniType = z.strictObject({
  optional: optional(z.boolean(), 'The argument may be left out.'),
  any: optional(z.literal(true), 'Any value.'),
  equals: optional(z.unknown(), 'This value.'),
  one_of: optional(z.array(z.unknown()).check(z.minLength(1)), 'One of these values.'),
  range: optional(
    z.strictObject({ min: z.optional(z.number()), max: z.optional(z.number()) }),
    'A number within these bounds.',
  ),
  max_length: optional(count, 'A string or a list that is at most this long.'),
  glob: optional(oneOrMore(name), 'A string that matches one of these patterns.'),
  subpath: optional(oneOrMore(name), 'A path inside one of these absolute folders.'),
  files_under: optional(
    oneOrMore(name),
    'A file: URI inside one of these absolute folders, or a URI of another scheme.',
  ),
  url: optional(oneOrMore(name), 'A URL under one of these.'),
  get each() {
    return optional(rules, 'A list in which every item meets these rules.');
  },
});

const entry = z.strictObject({
  ask: optional(z.boolean(), 'Each call waits for approval.'),
  args: optional(
    z.record(z.string(), rules),
    'Rules by argument name or JSON Pointer. Any other argument is refused.',
  ),
  max_calls: optional(count, 'The most calls.'),
  rate: optional(rate, 'The most calls in a period.'),
});

const entries = z.record(
  name,
  z.union([z.null(), z.literal(true), entry, z.array(entry).check(z.minLength(1))]),
);

const ttl = z.union([
  positive,
  z.string().check(z.refine((text) => Boolean(readDuration(text)), `expected ${DURATION_FORMS}`)),
]);

export const policySchema = described(
  z.strictObject({
    $schema: z.optional(z.string()),
    version: optional(z.literal(1), 'The version of this format.'),
    purpose: optional(name, 'What the mandate is for.'),
    aud: optional(oneOrMore(name), 'The servers that may accept the mandate.'),
    ttl: optional(ttl, 'How long it lasts: seconds, or a duration such as 1h30m.'),
    delegable: optional(count, 'How many levels further it may be delegated.'),
    max_calls: optional(count, 'The most calls of all tools together.'),
    rate: optional(rate, 'The most calls of all tools together in a period.'),
    preset: optional(oneOrMore(z.enum(PRESET_NAMES)), 'Tools of @modelcontextprotocol/server-filesystem.'),
    root: optional(
      oneOrMore(name),
      'The folders to which those tools and file resources are held. A relative one starts at this file.',
    ),
    session: optional(
      z.array(z.enum(SESSION_GROUP_NAMES)),
      'What a client may do beyond listing and calling tools.',
    ),
    tools: optional(entries, 'The tools that may be called. A list gives alternatives.'),
    actions: optional(entries, 'Other actions by their full names, such as mcp.session.read_resource.'),
  }),
  'What "actect grant" or "actect delegate" puts in a mandate.',
);

export function policyJsonSchema(): object {
  return { title: 'actect policy', ...z.toJSONSchema(policySchema, { io: 'input' }) };
}
