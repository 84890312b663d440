import type { AppendOnlyEventArchive as PortableArchive } from '../archive.js';
import { LedgerError } from '../errors.js';
import { AppendOnlyEventArchive, type FileArchiveOptions, isPath, type Path } from './archive.js';
import { interceptToolCalls, type TraceableServer } from './mcp-server.js';
import { type DelegateOptions, derive, type RuntimeOptions, ToolDelegationRuntime } from './runtime.js';
import { storable, type ToolCallResult, TracedCall } from './traced-call.js';
import { MCPExecutionTracer } from './tracer.js';

/** The archive's options apply when the wrapper is given a path. */
export interface WrapperOptions<Trace extends boolean = false> extends RuntimeOptions, FileArchiveOptions {
  /** Makes wrapped tools return a {@link ToolCallResult} in place of their value. */
  returnTrace?: Trace;
  /** Records error messages. They often hold secrets, and nothing can be removed from a chain. Default false. */
  recordErrorText?: boolean | undefined;
}

export type ToolOptions = Omit<DelegateOptions, 'parentEventId'>;

// biome-ignore lint/suspicious/noExplicitAny: only `any` lets every function meet the constraint.
type Tool = (...args: any[]) => unknown;

export type Traced<Result, Trace extends boolean> = Trace extends true
  ? [Result] extends [PromiseLike<infer Value>]
    ? Promise<ToolCallResult<Value>>
    : ToolCallResult<Result>
  : Result;

export type WrappedTool<Original extends Tool, Trace extends boolean> = Trace extends true
  ? (...args: Parameters<Original>) => Traced<ReturnType<Original>, true>
  : Original;

/**
 * Records each call of a tool as `requested`, `running`, and then `succeeded` or `failed`.
 *
 * @example
 * ```js
 * import { generateKey, JEPMCPWrapper } from '@actect/jep-ledger/node';
 *
 * const key = await generateKey('EdDSA'); // Keep it: the archive can be continued only with the same key.
 * const wrapper = new JEPMCPWrapper('calls.jsonl', { defaultActor: 'agent:researcher', key });
 * const search = wrapper.wrapTool('docs.search', async (query) => `results for ${query}`);
 * await search('accountability');
 * await wrapper.close();
 * ```
 */
export class JEPMCPWrapper<Trace extends boolean = false> {
  readonly archive: PortableArchive;
  readonly runtime: ToolDelegationRuntime;
  readonly tracer: MCPExecutionTracer;
  readonly returnTrace: boolean;
  readonly #recordErrorText: boolean;

  constructor(archive: Path | PortableArchive, options: WrapperOptions<Trace> = {}) {
    if (options.key && !isPath(archive)) {
      throw new LedgerError('LEDGER_OPTIONS', 'this archive is already made, so give "key" to it instead');
    }
    this.archive = isPath(archive) ? new AppendOnlyEventArchive(archive, options) : archive;
    this.runtime = new ToolDelegationRuntime(options);
    this.tracer = new MCPExecutionTracer(this.archive, this.runtime);
    this.returnTrace = options.returnTrace ?? false;
    this.#recordErrorText = options.recordErrorText ?? false;
  }

  /** An `async` function is recorded without blocking. Any other stays synchronous, and blocks for the disk. */
  wrapTool<Original extends Tool>(
    name: string,
    tool: Original,
    options?: ToolOptions,
  ): WrappedTool<Original, Trace> {
    const call = (self: unknown, args: unknown[]) => () => tool.apply(self, args);
    const wrapper = this;
    const wrapped = isAsyncFunction(tool)
      ? async function (this: unknown, ...args: unknown[]) {
          return await wrapper.callToolAsync(name, call(this, args), options);
        }
      : function (this: unknown, ...args: unknown[]) {
          return wrapper.callTool(name, call(this, args), options);
        };
    Object.defineProperties(wrapped, { name: { value: tool.name }, length: { value: tool.length } });
    return Object.assign(wrapped, tool) as unknown as WrappedTool<Original, Trace>;
  }

  /** Runs a tool once, synchronously. */
  callTool<Result>(name: string, tool: () => Result, options?: ToolOptions): Traced<Result, Trace> {
    const outcome = this.#begin(name, options).runSync(tool);
    const result =
      outcome instanceof Promise ? outcome.then((trace) => this.#unwrap(trace)) : this.#unwrap(outcome);
    return result as Traced<Result, Trace>;
  }

  /** Runs any tool once without blocking. Concurrent calls share their flushes. */
  async callToolAsync<Result>(
    name: string,
    tool: () => Result,
    options?: ToolOptions,
  ): Promise<Traced<Awaited<Result>, Trace>> {
    return this.#unwrap(await this.#begin(name, options).run(tool)) as Traced<Awaited<Result>, Trace>;
  }

  /** Records every `tools/call` of an SDK server, for tools registered before or after. Its answers do not change. */
  traceServer(server: TraceableServer, options?: ToolOptions): void {
    interceptToolCalls(server, async (name, proceed) => {
      return (await this.#begin(storable(name), options).run(proceed)).value;
    });
  }

  /** Seals and closes the archive. */
  close(): Promise<void> {
    return this.archive.close();
  }

  #begin(toolName: string, { actor, authorityScope }: ToolOptions = {}): TracedCall {
    const context = derive(this.runtime.current(), toolName, { actor, authorityScope });
    return new TracedCall({
      archive: this.archive,
      toolName,
      context,
      recordErrorText: this.#recordErrorText,
    });
  }

  #unwrap(trace: ToolCallResult<unknown>): unknown {
    return this.returnTrace ? trace : trace.value;
  }
}

/** Unlike `util.types.isAsyncFunction`, true of a bound async function and false of an async generator. */
function isAsyncFunction(tool: Tool): boolean {
  return Reflect.get(tool, Symbol.toStringTag) === 'AsyncFunction';
}
