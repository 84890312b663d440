// What the writer of the file and the script inside it must agree on.
import type { AuditStatus } from '@actect/audit';

export const DATA_ID = 'audit';

export const HEADLINES: Record<AuditStatus, string> = {
  verified: 'Verified',
  unsealed: 'Not fully sealed',
  unenforced: 'Mandates not enforced',
  failed: 'Verification failed',
};
