export * from '../index.js';
export { AppendOnlyEventArchive, type FileArchiveOptions } from './archive.js';
export { FileStorage, type FileStorageOptions } from './file-storage.js';
export type { TraceableServer } from './mcp-server.js';
export {
  type DelegateOptions,
  type DelegationContext,
  type RuntimeOptions,
  ToolDelegationRuntime,
} from './runtime.js';
export type { ToolCallResult } from './traced-call.js';
export { MCPExecutionTracer, type TraceRecord } from './tracer.js';
export { ReplayVerifier } from './verifier.js';
export { JEPMCPWrapper, type ToolOptions, type WrapperOptions } from './wrapper.js';
