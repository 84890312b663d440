export type ProblemCode =
  | 'home_damaged'
  | 'paused'
  | 'calls_waiting'
  | 'login_required'
  | 'config_unusable'
  | 'config_unapplied'
  | 'apply_unfinished'
  | 'mandate_expiring'
  | 'mandate_expired'
  | 'mandate_revoked'
  | 'mandate_unverifiable'
  | 'definition_changed'
  | 'definition_unpinned'
  | 'witness_policy_unusable'
  | 'witness_unavailable'
  | 'witness_unenrolled'
  | 'witness_conflict';

/** Something that needs a person. The code is stable, and the words are not. */
export interface Problem {
  readonly code: ProblemCode;
  /** The server of actect.yaml that it concerns, if it concerns one. */
  readonly server?: string;
  readonly message: string;
  readonly remedy: string;
}
