import { Keyring } from '@actect/core';
import type { ImportedTrust, Trust } from '@actect/mcp-bind';
import { AuditError } from './errors.js';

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
