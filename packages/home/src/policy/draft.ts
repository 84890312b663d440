import { type JsonObject, type JsonValue, printable } from '@actect/core';
import { asObject } from '@actect/core/internal';
import type { Tool } from '@actect/gateway/internal';
import { SESSION_ACTIONS } from '@actect/mcp-bind';
import { Document, type Pair, type Scalar, type YAMLMap } from 'yaml';
import { linkedResourcesOf } from './linked-resources.js';

const ADVICE = ` A draft for "actect grant --policy". It allows every tool of the server, with any values.
 Delete the tools that the agent does not need, and replace "any: true" with rules such as
 "subpath: /srv/docs", "one_of: [a, b]" or "url: https://example.org".
 "ask: true" marks the tools that the server does not declare read-only.
 The comments below are the server's own words.`;

/** A policy for its author to narrow. It is YAML unless `json` is set. */
export function draftPolicy(tools: readonly Tool[], { json }: { json: boolean }): string {
  const linked = linkedResourcesOf(tools);
  const policyWith = (entryOf: (tool: Tool) => object) => ({
    version: 2,
    ttl: '1h',
    tools: Object.fromEntries(tools.map((tool) => [tool.name, entryOf(tool)])),
    ...(linked && { actions: { [SESSION_ACTIONS.readResource]: linked } }),
  });
  if (json) {
    const policy = policyWith((tool) => ({ $comment: notesOn(tool, true), ...draftEntry(tool) }));
    return `${JSON.stringify(policy, undefined, 2)}\n`;
  }
  const document = new Document(policyWith(draftEntry), { aliasDuplicateObjects: false });
  document.commentBefore = ADVICE;
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  for (const { key, value } of membersOf(document.get('tools'))) {
    const tool = byName.get(key.value) as Tool;
    const args = membersOf(value?.get('args'));
    key.commentBefore = toComment(notesOn(tool, args.length === 0));
    const schemas = new Map(argumentsOf(tool).map(([name, schema]) => [keyOf(name), schema]));
    for (const { key: name, value: rules } of args) {
      name.commentBefore = toComment(describeSchema(schemas.get(name.value), tool.inputSchema));
      if (rules) rules.flow = true;
    }
  }
  return document.toString();
}

const membersOf = (map: unknown) =>
  ((map as YAMLMap | undefined)?.items ?? []) as Pair<Scalar<string>, YAMLMap>[];
const toComment = (lines: readonly string[]) => lines.map((line) => ` ${line}`).join('\n') || undefined;
const argumentsOf = ({ inputSchema }: Tool) => Object.entries(asObject(inputSchema.properties));

/** A name that begins with a slash would be read as a JSON Pointer. */
const keyOf = (name: string) =>
  name.startsWith('/') ? `/${name.replaceAll('~', '~0').replaceAll('/', '~1')}` : name;

function draftEntry(tool: Tool): { ask?: true; args?: JsonObject } {
  const { properties, required, additionalProperties } = tool.inputSchema;
  const rules = argumentsOf(tool).map(([name]) => [
    keyOf(name),
    Array.isArray(required) && required.includes(name) ? { any: true } : { any: true, optional: true },
  ]);
  const listsAll = properties !== undefined && !additionalProperties;
  return { ...(!tool.readOnly && { ask: true }), ...(listsAll && { args: Object.fromEntries(rules) }) };
}

function notesOn(tool: Tool, withArguments: boolean): string[] {
  const args = withArguments ? argumentsOf(tool) : [];
  return [
    ...(tool.description?.trim() ? [toLine(tool.description)] : []),
    ...args.flatMap(([name, schema]) => describeSchema(schema, tool.inputSchema, `${name}: `)),
  ];
}

/** The keywords of JSON Schema that suggest a rule. */
const KEYWORDS =
  'enum const format pattern minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems default'.split(
    ' ',
  );
// A schema may refer to itself.
const MAX_DEPTH = 4;
const MAX_LINES = 40;
const MAX_LINE_LENGTH = 400;

/** A line for the value, and indented ones for its items, its fields and the forms that it may take. */
function describeSchema(top: JsonValue | undefined, root: JsonObject, heading = ''): string[] {
  const lines: string[] = [];
  function add(stated: JsonValue | undefined, label: string, depth: number): void {
    if (depth > MAX_DEPTH || lines.length >= MAX_LINES) return;
    const schema = resolve(stated, root);
    const forms = [schema.anyOf ?? schema.oneOf ?? []]
      .flat()
      .slice(0, MAX_LINES)
      .map((form) => resolve(form, root));
    const types = [schema, ...forms]
      .flatMap(({ type }) => type ?? [])
      .filter((type) => typeof type === 'string');
    const facts = KEYWORDS.filter((name) => schema[name] !== undefined).map(
      (name) => `${name} ${JSON.stringify(schema[name])}`,
    );
    const summary = [[...new Set(types)].join(' or ') || 'any type', ...facts].join(', ');
    const description = typeof schema.description === 'string' ? `. ${schema.description}` : '';
    lines.push('  '.repeat(depth) + toLine(label + summary + description));
    for (const form of forms) if (Object.keys(form).length > 1) add(form, 'one form: ', depth + 1);
    if (schema.items) add(schema.items, 'each: ', depth + 1);
    for (const [name, field] of Object.entries(asObject(schema.properties)))
      add(field, `${name}: `, depth + 1);
  }
  add(top, heading, 0);
  return lines;
}

/** Follows a reference to one of the schema's own definitions. */
function resolve(stated: JsonValue | undefined, root: JsonObject): JsonObject {
  const { $ref, ...own } = asObject(stated);
  const [, group = '', name = ''] =
    (typeof $ref === 'string' && /^#\/(\$defs|definitions)\/(.+)$/.exec($ref)) || [];
  return { ...asObject(asObject(root[group])[name]), ...own };
}

/** The server wrote this text, and a line break in it would end the comment and begin a rule. */
function toLine(text: string): string {
  const line = text.replace(/\s+/g, ' ').trim();
  return printable(line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}…` : line);
}
