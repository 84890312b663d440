import { Keyring, type OwnedKey } from '@actect/core';
import type { ImportedTrust, Trust } from '@actect/guard';
import { AuditError } from './errors.js';
import { MAX_CLOCK_STEP } from './time-limits.js';

/** A log's keys are found by their owner, so an audit must be able to list keys as well as resolve them. */
export type ListedTrust = Trust & Pick<ImportedTrust, 'keyring' | 'logs'>;

export function listedTrust(trust: Trust & { readonly keyring?: Keyring }): ListedTrust {
  const { keys, issuers, logs = [], keyring = keys } = trust ?? {};
  // A string has `includes` too, and would trust each of its substrings.
  if (typeof keys?.resolve !== 'function' || !Array.isArray(issuers) || !Array.isArray(logs)) {
    throw new AuditError(
      'AUDIT_OPTIONS',
      'the trust needs "keys", and its "issuers" and "logs" must be lists',
    );
  }
  if (keyring instanceof Keyring) return { ...trust, logs, keyring };
  if (logs.length === 0) return { ...trust, logs, keyring: new Keyring() };
  throw new AuditError(
    'AUDIT_OPTIONS',
    'for "logs", the trust needs a Keyring as its "keys" or as its "keyring"',
  );
}

/**
 * A key that is retired just after a clock was set back has signed entries that are dated after its retirement.
 * Its `usedUntil` says how far those reach, and the audit counts the key that far, within one correction.
 */
export function withPastUse(trust: ListedTrust, clockTolerance: number): ListedTrust {
  const extended = new Map<OwnedKey | undefined, OwnedKey>();
  for (const owned of trust.keyring) {
    const { notAfter, usedUntil } = owned;
    if (notAfter === undefined || usedUntil === undefined || usedUntil < notAfter) continue;
    // A receipt is signed a moment after the entry that it names.
    const end = Math.min(usedUntil, notAfter + MAX_CLOCK_STEP) + 1 + Math.min(clockTolerance, MAX_CLOCK_STEP);
    extended.set(owned, { ...owned, notAfter: Math.floor(end) });
  }
  if (extended.size === 0) return trust;
  const extend = (found: OwnedKey | undefined) => extended.get(found) ?? found;
  return {
    ...trust,
    keyring: new Keyring([...trust.keyring].map((owned) => extended.get(owned) ?? owned)),
    keys: { resolve: async (query) => extend(await trust.keys.resolve(query)) },
  };
}
