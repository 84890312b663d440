// All that an audit needs to know of the bindings: how a body becomes a call, and what its action means.
export { type Call, decide, toolName } from '@actect/mcp-bind';
export { isPlumbing, keptCall } from '@actect/mcp-bind/internal';
