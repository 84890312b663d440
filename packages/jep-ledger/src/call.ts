import type { NewEvent, ToolExecutionState } from './event.js';
import { newId } from './id.js';
import type { JEPObject } from './json/value.js';

export type CallFields = Omit<NewEvent, 'event_id' | 'execution_state' | 'metadata'>;

type CallEvent = NewEvent & { event_id: string; call_id: string };

/** The events of one call, linked as jep-mcp-wrapper links them. */
export class CallEvents {
  readonly requested: CallEvent;
  readonly running: CallEvent;

  constructor(fields: CallFields) {
    this.requested = eventOf(fields, 'requested', fields.parent_event_id);
    this.running = eventOf(this.requested, 'running', this.requested.event_id);
  }

  succeeded(metadata?: JEPObject): CallEvent {
    return eventOf(this.running, 'succeeded', this.running.event_id, metadata);
  }

  failed(metadata?: JEPObject): CallEvent {
    return eventOf(this.running, 'failed', this.requested.event_id, metadata);
  }
}

function eventOf(
  call: CallFields,
  state: ToolExecutionState,
  parent: string | null | undefined,
  metadata?: JEPObject,
): CallEvent {
  return {
    actor: call.actor,
    authority_scope: call.authority_scope,
    call_id: call.call_id ?? newId(),
    delegation_lineage: call.delegation_lineage,
    event_id: newId(),
    execution_state: state,
    metadata,
    parent_event_id: parent,
    tool_name: call.tool_name,
  };
}

/**
 * A fact as a whole call, with the metadata on its last event. The format has no lone event: anything
 * shorter would replay as a call that never ended.
 */
export function entryEvents(entry: CallFields & { metadata: JEPObject }): NewEvent[] {
  const call = new CallEvents(entry);
  return [call.requested, call.running, call.succeeded(entry.metadata)];
}
