import type { ActectError } from '@actect/core';
import type { Refusal } from '@actect/guard';
import { Gate } from '@actect/guard/internal';
import type { Exchange } from './exchange.js';
import { Pins } from './pins.js';
import { RequestTable } from './request-table.js';
import { Telemetry } from './telemetry.js';

/** What every MCP call through one guard shares. */
export class Services extends Gate {
  readonly telemetry = new Telemetry(this.settings.audience);
  readonly requests = new RequestTable<Exchange>();
  readonly pins: Pins = new Pins(this);
  /** The calls whose closing event is not written yet. */
  readonly exchanges = new Set<Exchange>();

  override reject(...request: Parameters<Gate['reject']>): ActectError {
    const error = super.reject(...request);
    this.telemetry.rejected(error.code);
    return error;
  }

  override close(): Promise<void> {
    // Closing waits for the calls that are being decided, and they may be waiting for a list.
    this.pins.close();
    return super.close();
  }

  protected override interruptOpenCalls(refusal: Refusal): Promise<unknown> {
    return Promise.all([...this.exchanges].map((exchange) => exchange.interrupt(refusal)));
  }
}
