import { type NewEvent, newId } from './event.js';
import type { JEPObject } from './json/value.js';

export type CallFields = Omit<NewEvent, 'event_id' | 'execution_state' | 'metadata'>;

/** The events of one call, linked as jep-mcp-wrapper links them. */
export class CallEvents {
  readonly requested: NewEvent & { event_id: string };
  readonly running: NewEvent & { event_id: string };

  constructor(fields: CallFields) {
    const call = { ...fields, call_id: fields.call_id ?? newId() };
    this.requested = { ...call, event_id: newId(), execution_state: 'requested' };
    this.running = {
      ...call,
      event_id: newId(),
      execution_state: 'running',
      parent_event_id: this.requested.event_id,
    };
  }

  succeeded(metadata: JEPObject = {}): NewEvent {
    const parent_event_id = this.running.event_id;
    return { ...this.running, event_id: newId(), execution_state: 'succeeded', parent_event_id, metadata };
  }

  /** Its parent is the `requested` event, as that of `running` is. */
  failed(metadata: JEPObject): NewEvent {
    return { ...this.running, event_id: newId(), execution_state: 'failed', metadata };
  }
}

/**
 * A fact as a whole call, with the metadata on its last event. The format has no lone event: anything
 * shorter would replay as a call that never ended.
 */
export function entryEvents(entry: CallFields & { metadata: JEPObject }): NewEvent[] {
  const { metadata, ...fields } = entry;
  const call = new CallEvents(fields);
  return [call.requested, call.running, call.succeeded(metadata)];
}
