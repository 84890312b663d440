// The two wire profiles over HTTP: which fields carry the tokens, and what the signature covers.
import { MANDATE_FIELD } from '@actect/act';
import { EXECUTION_CONTEXT_FIELD } from '@actect/ect';
import type { FieldLines } from '@actect/http-sig';

export const WIT_FIELD = 'workload-identity-token';

export const STANDARD = {
  mandateField: MANDATE_FIELD.toLowerCase(),
  ectField: EXECUTION_CONTEXT_FIELD.toLowerCase(),
} as const;

/** What a binding adds to the profile `standard`. */
export interface Dialect {
  /** Without a WIT the signature is not the WIMSE profile's, so it must not bear that tag. */
  readonly tag: string;
  /** Every field whose name begins with this is covered. */
  readonly fieldPrefix: string;
}

/** Credentials stop at the guard. */
export const CREDENTIAL_FIELDS = [
  STANDARD.mandateField,
  STANDARD.ectField,
  WIT_FIELD,
  'signature',
  'signature-input',
];

export const POC = { mandateField: 'authorization', ectField: 'wimse-ect' } as const;

export const POC_COVERAGE = { components: ['@method', '@target-uri', 'content-digest', POC.ectField] };

const ALWAYS = ['@method', '@path', '@query', STANDARD.mandateField, STANDARD.ectField];
const IF_PRESENT = ['content-type', 'content-digest', 'authorization', 'txn-token', WIT_FIELD];

export function standardCoverage(fields: ReadonlyMap<string, string>, { fieldPrefix }: Dialect) {
  const ownFields = [...fields.keys()].filter((name) => name.startsWith(fieldPrefix));
  return { components: ALWAYS, componentsIfPresent: [...IF_PRESENT, ...ownFields] };
}

/** By lower-case name, with repeated lines joined as RFC 9110 §5.3 and RFC 9421 §2.1 join them. */
export function indexFields(lines: FieldLines): Map<string, string> {
  const fields = new Map<string, string>();
  for (const [rawName, value] of lines) {
    const name = rawName.toLowerCase();
    const earlier = fields.get(name);
    fields.set(name, earlier === undefined ? value : `${earlier}, ${value}`);
  }
  return fields;
}
