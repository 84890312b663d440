import type { Audit, SourceVerdict } from '@actect/audit';
import type { Provenance } from '@actect/audit/internal';

/** An audit, and who made it. */
export interface Verdict {
  readonly audit: Audit;
  readonly provenance: Provenance;
  /** Only if this browser made it. Anyone can edit an HTML file, so a stored verdict must never pass for that. */
  readonly check?: Check;
}

export interface Check {
  /** The names of the files that were given and not used. */
  readonly leftOut: readonly string[];
  readonly isTrustFromFolder: boolean;
  /** Whether the reader has changed the files since. Only a failure is shown then. */
  readonly isOutdated?: boolean;
}

/** Every event of a bundle lies under its checkpoint. */
export const isSealed = ({ kind, intact, sealed, events }: SourceVerdict) =>
  intact && sealed !== undefined && (kind === 'bundle' || sealed.size >= events);
