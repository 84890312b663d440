import type { AppendOnlyEventArchive } from '../archive.js';
import type { CallFields } from '../call.js';
import type { JEPEvent, NewEvent, ToolExecutionState } from '../event.js';
import type { JEPObject } from '../json/value.js';
import type { DelegationContext, ToolDelegationRuntime } from './runtime.js';

export interface TraceRecord {
  toolName: string;
  state: ToolExecutionState;
  /** Default: the active one. */
  context?: DelegationContext | undefined;
  /** Default: a new one. */
  callId?: string | undefined;
  /** Default: the context's. */
  parentEventId?: string | undefined;
  metadata?: JEPObject | undefined;
}

/** Records single events by hand. It neither extends the lineage nor checks the order of states. */
export class MCPExecutionTracer {
  readonly archive: AppendOnlyEventArchive;
  readonly runtime: ToolDelegationRuntime;

  constructor(archive: AppendOnlyEventArchive, runtime: ToolDelegationRuntime) {
    this.archive = archive;
    this.runtime = runtime;
  }

  record(record: TraceRecord): Promise<JEPEvent> {
    return this.archive.appendNew(this.#event(record));
  }

  recordSync(record: TraceRecord): JEPEvent {
    return this.archive.appendNewSync(this.#event(record));
  }

  #event({
    toolName,
    state,
    context = this.runtime.current(),
    callId,
    parentEventId,
    metadata,
  }: TraceRecord): NewEvent {
    return {
      ...callFields(toolName, context, parentEventId || context.parentEventId),
      call_id: callId || undefined,
      execution_state: state,
      metadata,
    };
  }
}

export function callFields(
  toolName: string,
  context: DelegationContext,
  parentEventId: string | null,
): CallFields {
  return {
    actor: context.actor,
    authority_scope: context.authorityScope,
    delegation_lineage: context.delegationLineage,
    parent_event_id: parentEventId,
    tool_name: toolName,
  };
}
