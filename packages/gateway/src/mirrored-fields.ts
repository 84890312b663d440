// From revision 2026-07-28 on, a request over HTTP repeats parts of its body in header fields. Stdio has none, so
// a relay writes them for a stdio host, and checks them for a stdio server.
import type { JsonObject, JsonValue } from '@actect/core';
import { asObject } from '@actect/core/internal';
import { McpBindError } from '@actect/mcp-bind';
import { type Ask, introductionIn } from '@actect/mcp-bind/internal';
import { allTools } from './list-tools.js';
import { metaOf, ownRevision } from './messages.js';
import type { HeaderLine } from './upstream/http-client.js';

type Field = [name: string, value: string | number | boolean];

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

  knows(tool: JsonValue | undefined): boolean {
    return this.#schemas.has(tool);
  }

  learn(tools: JsonValue | undefined): void {
    if (this.#schemas.size > MAX_REMEMBERED_TOOLS) this.#schemas.clear();
    for (const { name, inputSchema } of Array.isArray(tools) ? tools.map(asObject) : []) {
      this.#schemas.set(name, asObject(inputSchema));
    }
  }

  /** Lists the tools as the client of `request` would. If that fails, the request goes on with what is known. */
  async learnAll({ params }: JsonObject, ask: Ask): Promise<void> {
    this.learn(await allTools(ask, introductionIn(metaOf(params))).catch(() => []));
  }

  encoded(request: JsonObject): HeaderLine[] {
    return this.#fieldsOf(request).map(([name, value]) => {
      const text = String(value);
      const isPlain = /^[ -~]+$/.test(text) && text === text.trim() && !/^=\?base64\?.*\?=$/.test(text);
      return [name, isPlain ? text : inBase64(text)];
    });
  }

  /** A proxy may have routed or allowed the request by its fields, so the body must say the same. */
  mismatch(
    request: JsonObject,
    fields: { get(name: string): string | null | undefined },
  ): McpBindError | undefined {
    for (const [name, value] of this.#fieldsOf(request)) {
      const given = fields.get(name.toLowerCase());
      if (given === String(value) || given === inBase64(String(value))) continue;
      if (given && /^-?\d+(\.\d+)?$/.test(given) && Number(given) === value) continue;
      return new McpBindError(
        'MCP_HEADER_MISMATCH',
        `${name} ${given ? 'disagrees with the body' : 'is missing'}`,
      );
    }
    return undefined;
  }

  #fieldsOf(request: JsonObject): Field[] {
    const revision = ownRevision(request);
    if (revision === undefined) return [];
    const params = asObject(request.params);
    const name = params[NAMING_MEMBERS.get(request.method) ?? ''];
    const schema = request.method === 'tools/call' ? this.#schemas.get(name) : undefined;
    const fields: Field[] = [
      ['MCP-Protocol-Version', revision],
      ['Mcp-Method', String(request.method)],
    ];
    if (typeof name === 'string') fields.push(['Mcp-Name', name]);
    return schema ? [...fields, ...argumentFields(schema, params.arguments)] : fields;
  }
}

function argumentFields(schema: JsonObject, value: JsonValue | undefined): Field[] {
  const name = schema['x-mcp-header'];
  if (value === undefined || value === null) return [];
  if (typeof value !== 'object')
    return typeof name === 'string' && FIELD_NAME.test(name) ? [[`Mcp-Param-${name}`, value]] : [];
  return Object.entries(asObject(schema.properties)).flatMap(([member, inner]) =>
    argumentFields(asObject(inner), asObject(value)[member]),
  );
}

function inBase64(text: string): string {
  return `=?base64?${Buffer.from(text).toString('base64')}?=`;
}
