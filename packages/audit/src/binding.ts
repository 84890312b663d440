// All that an audit needs to know of the bindings: how a body becomes a call, and what its action means.
export { type Call, decide, isPlumbing, toolName } from '@actect/mcp-bind';
export { keptCall } from '@actect/mcp-bind/internal';
