import { ActectError } from '@actect/core';
import type { TokenRule } from '@actect/core/internal';

export type EctErrorCode =
  | `ECT_${TokenRule}`
  | 'ECT_LEVEL_TOO_LOW'
  | 'ECT_CLAIM_MISSING'
  | 'ECT_CLAIM_INVALID'
  | 'ECT_CLAIM_CONFLICT'
  | 'ECT_NOT_UUID'
  | 'ECT_HASH_FORMAT'
  | 'ECT_TOO_MANY_PREDECESSORS'
  | 'ECT_EXTENSION_TOO_LARGE'
  | 'ECT_EXTENSION_TOO_DEEP'
  | 'ECT_REVOKED'
  | 'ECT_AUDIENCE'
  | 'ECT_EXPIRED'
  | 'ECT_TOO_OLD'
  | 'ECT_ISSUED_IN_FUTURE'
  | 'ECT_NOT_YET_VALID'
  | 'ECT_NOT_RECORDED'
  | 'ECT_LEDGER_UNAVAILABLE'
  | 'ECT_REPLAY'
  | 'ECT_DUPLICATE'
  | 'ECT_CYCLE'
  | 'ECT_PREDECESSOR_UNKNOWN'
  | 'ECT_PREDECESSOR_WORKFLOW'
  | 'ECT_PREDECESSOR_ORDER'
  | 'ECT_PREDECESSOR_LEVEL'
  | 'ECT_PREDECESSOR_POLICY'
  | 'ECT_GRAPH_FULL'
  | 'ECT_FIELD_MISSING'
  | 'ECT_FIELD_MALFORMED'
  | 'ECT_FIELD_TOO_LARGE'
  | 'ECT_OPTIONS';

export class EctError extends ActectError<EctErrorCode> {
  override readonly name = 'EctError';
}
