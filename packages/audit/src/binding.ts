// All that an audit needs to know of MCP: how a body becomes a call, and what its action means.
export { type Call, decide, deriveCall, isPlumbing, toolName } from '@actect/mcp-bind';
