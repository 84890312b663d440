import { isJsonObject } from '@actect/core/internal';
import type { AppendOnlyEventArchive } from '../archive.js';
import { CallEvents } from '../call.js';
import type { JEPEvent, NewEvent } from '../event.js';
import { type DelegationContext, type Frame, frames } from './runtime.js';
import { callFields } from './tracer.js';

export interface ToolCallResult<Value> {
  value: Value;
  callId: string;
  /** The `requested` event. */
  startEvent: JEPEvent;
  endEvent: JEPEvent;
}

export interface CallSetup {
  archive: AppendOnlyEventArchive;
  toolName: string;
  context: DelegationContext;
  recordErrorText: boolean;
}

/** Text from outside may be of any length, and its event must still fit on a line. */
const MAX_TEXT_LENGTH = 4096;

/** One run of a tool. It starts only once its first two events are durable, and ends only once its last is. */
export class TracedCall {
  readonly #setup: CallSetup;
  readonly #events: CallEvents;
  readonly #frame: Frame;

  constructor(setup: CallSetup) {
    const { archive, toolName, context } = setup;
    this.#setup = setup;
    this.#events = new CallEvents(callFields(toolName, context, parentOf(setup)));
    const depth = context.delegationLineage.length;
    this.#frame = { context, caller: { archive, runningEventId: this.#events.running.event_id, depth } };
  }

  async run(tool: () => unknown): Promise<ToolCallResult<unknown>> {
    const [start] = await this.#setup.archive.appendGroup([this.#events.requested, this.#events.running]);
    return this.#settle(start as JEPEvent, tool);
  }

  /** A tool that returns a promise has not finished, so its call stays open until the promise settles. */
  runSync(tool: () => unknown): ToolCallResult<unknown> | Promise<ToolCallResult<unknown>> {
    const { archive } = this.#setup;
    const start = archive.appendGroupSync([this.#events.requested, this.#events.running])[0] as JEPEvent;
    let value: unknown;
    try {
      value = frames.run(this.#frame, () => {
        const returned = tool();
        // A lazy thenable starts its work when it is first awaited, which must be inside this frame.
        return isThenable(returned) ? Promise.resolve(returned) : returned;
      });
    } catch (error) {
      archive.appendNewSync(this.#thrown(error));
      throw error;
    }
    if (isThenable(value)) return this.#settle(start, () => value);
    return result(value, start, archive.appendNewSync(this.#returned(value)));
  }

  async #settle(start: JEPEvent, tool: () => unknown): Promise<ToolCallResult<unknown>> {
    const { archive } = this.#setup;
    let value: unknown;
    try {
      value = await frames.run(this.#frame, async () => tool());
    } catch (error) {
      await archive.appendNew(this.#thrown(error));
      throw error;
    }
    return result(value, start, await archive.appendNew(this.#returned(value)));
  }

  /** MCP reports a tool's failure as a result with `isError`. */
  #returned(value: unknown): NewEvent {
    if (!isJsonObject(value) || value.isError !== true) return this.#events.succeeded();
    const content = Array.isArray(value.content) ? value.content : [];
    const texts = content.flatMap((item) =>
      isJsonObject(item) && typeof item.text === 'string' ? item.text : [],
    );
    return this.#failed('ToolError', texts.join('\n'));
  }

  #thrown(error: unknown): NewEvent {
    if (!(error instanceof Error)) return this.#failed(typeof error, typeof error === 'string' ? error : '');
    // A subclass that sets no name inherits "Error", and an aborted call's class is only DOMException.
    const type = error.name === 'Error' ? error.constructor.name : error.name;
    return this.#failed(String(type), String(error.message));
  }

  #failed(type: string, text: string): NewEvent {
    const error = this.#setup.recordErrorText ? storable(text) : undefined;
    return this.#events.failed({ error_type: storable(type), ...(error !== undefined && { error }) });
  }
}

/** Replay accepts a parent only in the same archive, and at most one name up the lineage. */
function parentOf({ archive, context }: CallSetup): string | null {
  const caller = frames.getStore()?.caller;
  if (!caller) return context.parentEventId;
  const linkable = caller.archive === archive && context.delegationLineage.length === caller.depth + 1;
  return linkable ? caller.runningEventId : null;
}

export function storable(text: string): string {
  return text.slice(0, MAX_TEXT_LENGTH).toWellFormed();
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === 'function';
}

function result(value: unknown, startEvent: JEPEvent, endEvent: JEPEvent): ToolCallResult<unknown> {
  return { value, callId: startEvent.call_id, startEvent, endEvent };
}
