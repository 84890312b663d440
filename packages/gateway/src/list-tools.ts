// Just enough of an MCP client to ask a server for its tools.
import type { JsonObject } from '@actect/core';
import { asObject } from '@actect/core/internal';
import {
  type Ask,
  type Definition,
  instructionsDefinition,
  PROTOCOL_VERSION_KEY,
  refusalIn,
  toolDefinition,
  toolPages,
} from '@actect/mcp-bind/internal';
import { INITIALIZED, RPC_ERRORS, requestId } from './messages.js';
import { GatewayError } from './report.js';
import { type OpenUpstream, SECONDS_TO_LEAVE } from './upstream/upstream.js';

export interface Tool {
  readonly name: string;
  readonly description?: string;
  /** As the server declares. */
  readonly readOnly: boolean;
  readonly inputSchema: JsonObject;
  /** The `ui://` resource that a host shows with the tool's result (the MCP Apps extension). */
  readonly uiResource?: string;
}

export interface ServerListing {
  readonly tools: Tool[];
  /** What a mandate can pin: each tool's definition, and the server's instructions if it answered a greeting. */
  readonly definitions: Definition[];
}

/** Some servers offer a tool only to a host that can do what it needs. */
const capabilities = { sampling: {}, elicitation: { form: {}, url: {} }, roots: {} };

export async function listTools(openUpstream: OpenUpstream, clientInfo: JsonObject): Promise<ServerListing> {
  const tell = (message: object): Promise<void> =>
    upstream.send(JSON.stringify({ jsonrpc: '2.0', ...message })).catch(() => {});
  const upstream = await openUpstream({
    async onMessage({ value }) {
      const id = requestId(value);
      const refusal = { error: { code: RPC_ERRORS.methodNotFound, message: 'this client only lists tools' } };
      if (id !== undefined)
        void tell({ id, ...(value.method === 'roots/list' ? { result: { roots: [] } } : refusal) });
    },
    onUnanswered() {},
  });
  let lastId = 0;
  const ask: Ask = (method, params) => upstream.ask(++lastId, method, params);
  try {
    const greeting = await ask('initialize', { protocolVersion: '2025-11-25', capabilities, clientInfo });
    if (greeting.result) {
      await tell({ method: INITIALIZED });
      return listingOf(await allTools(ask), greeting);
    }
    // The server may be one that has dropped the handshake. If not, its first refusal says more than its second.
    const _meta = {
      [PROTOCOL_VERSION_KEY]: '2026-07-28',
      'io.modelcontextprotocol/clientInfo': clientInfo,
      'io.modelcontextprotocol/clientCapabilities': capabilities,
    };
    const tools = await allTools(ask, _meta).catch(() => Promise.reject(refusalIn(greeting)));
    return listingOf(tools, await ask('server/discover', { _meta }));
  } catch (error) {
    const reason = (error as Error).message.slice(0, 300);
    throw new GatewayError('CLI_SERVER_FAILED', `the server did not list its tools: ${reason}`);
  } finally {
    await upstream.close(SECONDS_TO_LEAVE);
  }
}

/** The tools on every page of a server's list, as it defines them. */
export async function allTools(ask: Ask, _meta?: JsonObject): Promise<JsonObject[]> {
  const tools: JsonObject[] = [];
  for await (const page of toolPages(ask, _meta)) for (const tool of page) tools.push(tool);
  return tools;
}

function listingOf(tools: readonly JsonObject[], { result }: JsonObject): ServerListing {
  const definitions = tools.flatMap((tool) => toolDefinition(tool) ?? []);
  if (result) definitions.push(instructionsDefinition(asObject(result)));
  return { tools: tools.flatMap(readTool), definitions };
}

function readTool({ name, description, annotations, inputSchema, _meta }: JsonObject): Tool[] {
  if (typeof name !== 'string' || name === '') return [];
  // The second spelling is the extension's earlier one. Any other scheme would let a server choose what is granted.
  const link = asObject(asObject(_meta).ui).resourceUri ?? asObject(_meta)['ui/resourceUri'];
  const uiResource = typeof link === 'string' && link.startsWith('ui://') ? link : undefined;
  const readOnly = asObject(annotations).readOnlyHint === true;
  return [
    {
      name,
      ...(typeof description === 'string' && { description }),
      readOnly,
      inputSchema: asObject(inputSchema),
      uiResource,
    },
  ];
}
