import type { ActectError } from '@actect/core';
import type { Refusal } from '@actect/guard';
import { Gate } from '@actect/guard/internal';
import type { Exchange } from './exchange.js';
import { Intake } from './intake.js';
import { RequestTable } from './request-table.js';
import { Telemetry } from './telemetry.js';

/** What every MCP call through one guard shares. */
export class Services extends Gate {
  readonly intake = new Intake(this.settings.maxMessageBytes, this.settings.quotas.maxArrivingBytes);
  readonly telemetry = new Telemetry();
  readonly requests = new RequestTable<Exchange>();
  /** The calls whose closing event is not written yet. */
  readonly exchanges = new Set<Exchange>();

  override reject(...request: Parameters<Gate['reject']>): ActectError {
    const error = super.reject(...request);
    this.telemetry.rejected(error.code);
    return error;
  }

  protected interruptOpenCalls(refusal: Refusal): Promise<unknown> {
    return Promise.all([...this.exchanges].map((exchange) => exchange.interrupt(refusal)));
  }
}
