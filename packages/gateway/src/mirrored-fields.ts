// From revision 2026-07-28 on, a request over HTTP repeats parts of its body in fields. A stdio host sends none.
import type { JsonObject, JsonValue } from '@actect/core';
import { asObject } from '@actect/mcp-bind/internal';

const NAMING_MEMBERS = new Map<JsonValue | undefined, string>([
  ['tools/call', 'name'],
  ['prompts/get', 'name'],
  ['resources/read', 'uri'],
  ['tasks/get', 'taskId'],
  ['tasks/update', 'taskId'],
  ['tasks/cancel', 'taskId'],
]);
const MAX_REMEMBERED_TOOLS = 10_000;
const FIELD_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

export class MirroredFields {
  /** The input schemas of the tools that the server has listed, which say which arguments to repeat. */
  readonly #schemas = new Map<JsonValue | undefined, JsonObject>();

  learnTools({ result }: JsonObject): void {
    const { tools } = asObject(result);
    if (this.#schemas.size > MAX_REMEMBERED_TOOLS) this.#schemas.clear();
    for (const { name, inputSchema } of Array.isArray(tools) ? tools.map(asObject) : []) {
      this.#schemas.set(name, asObject(inputSchema));
    }
  }

  of({ method, params: given }: JsonObject): [string, string][] {
    const params = asObject(given);
    const name = params[NAMING_MEMBERS.get(method) ?? ''];
    const schema = method === 'tools/call' ? this.#schemas.get(name) : undefined;
    return [
      ['mcp-method', String(method)],
      ...(typeof name === 'string' ? [field('mcp-name', name)] : []),
      ...(schema ? argumentFields(schema, params.arguments) : []),
    ];
  }
}

function argumentFields(schema: JsonObject, value: JsonValue | undefined): [string, string][] {
  const name = schema['x-mcp-header'];
  if (value === undefined || value === null) return [];
  if (typeof value !== 'object') {
    return typeof name === 'string' && FIELD_NAME.test(name)
      ? [field(`mcp-param-${name}`, String(value))]
      : [];
  }
  return Object.entries(asObject(schema.properties)).flatMap(([member, inner]) =>
    argumentFields(asObject(inner), asObject(value)[member]),
  );
}

function field(name: string, value: string): [string, string] {
  const isPlain = /^[ -~]+$/.test(value) && value === value.trim() && !/^=\?base64\?.*\?=$/.test(value);
  return [name, isPlain ? value : `=?base64?${Buffer.from(value).toString('base64')}?=`];
}
