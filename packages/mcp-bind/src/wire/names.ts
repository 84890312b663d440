// The names that the binding adds to MCP messages. docs/wire-format.md describes each.

/** Members of `_meta`, or of an error's `data`. */
export const CALLER_KEY = 'actect/caller';
export const NONCE_KEY = 'actect/nonce';
export const RECEIPT_KEY = 'actect/receipt';
export const REFUSAL_KEY = 'actect/refusal';

/** MCP's own members of `_meta` (revision 2026-07-28, but for the related task). */
export const PROTOCOL_VERSION_KEY = 'io.modelcontextprotocol/protocolVersion';
export const CLIENT_CAPABILITIES_KEY = 'io.modelcontextprotocol/clientCapabilities';
export const RELATED_TASK_KEY = 'io.modelcontextprotocol/related-task';

export const MCP_DIALECT = { tag: 'actect-mcp', fieldPrefix: 'mcp-' };
