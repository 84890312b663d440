// The names that the binding adds to MCP messages and to tokens. docs/wire-format.md describes each.

/** Members of `_meta`, or of an error's `data`. */
export const NONCE_KEY = 'actect/nonce';
export const RECEIPT_KEY = 'actect/receipt';
export const REFUSAL_KEY = 'actect/refusal';

/** Members of `ect_ext`. */
export const CHAIN_EXTENSION = 'actect.chain';
export const GATEWAY_EXTENSION = 'actect.gateway';
export const RECEIPT_EXTENSION = 'actect.receipt';

/** MCP's own members of `_meta` (revision 2026-07-28, but for the related task). */
export const PROTOCOL_VERSION_KEY = 'io.modelcontextprotocol/protocolVersion';
export const CLIENT_CAPABILITIES_KEY = 'io.modelcontextprotocol/clientCapabilities';
export const RELATED_TASK_KEY = 'io.modelcontextprotocol/related-task';
