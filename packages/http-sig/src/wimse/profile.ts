// What each revision of draft-ietf-wimse-http-signature asks for (its §3). Nothing on the wire names
// the revision, so both sides configure it.
import type { MessageContext } from '../context.js';
import { HttpSigError } from '../errors.js';
import { isRequest } from '../message.js';
import {
  type Limits,
  openSignature,
  type ReceivedSignature,
  readSignatures,
  requireSignatures,
} from '../signature-fields.js';

const REVISIONS = ['03', '04', '05', '06', '07', '08', '09'] as const;
export type WimseRevision = (typeof REVISIONS)[number];

export const TAG = 'wimse-workload-to-workload';
export const LABEL = 'wimse';
export const WIT_FIELD = 'workload-identity-token';

export interface ProfileOptions extends Limits {
  /** Default `09`. A signature that is just enough for `03` to `06` fails `07` onward, and the reverse. */
  revision?: WimseRevision;
  /** Covered besides the profile's own. */
  components?: readonly string[];
  /** Covered besides the profile's own, where the message has them. */
  componentsIfPresent?: readonly string[];
}

export function revisionOf({ revision = '09' }: ProfileOptions): number {
  if (REVISIONS.includes(revision)) return Number(revision);
  throw new HttpSigError('SIG_OPTIONS', `"revision" must be one of ${REVISIONS.join(', ')}`);
}

const CONTENT_FIELDS = ['content-type', 'content-digest'];
const REQUEST_FIELDS = [...CONTENT_FIELDS, 'authorization', 'txn-token'];

/** The profile's components for this message, then the caller's. */
export function profileComponents(context: MessageContext, options: ProfileOptions) {
  const revision = revisionOf(options);
  const forRequest = isRequest(context.message);
  const isConnect = revision >= 8 && (forRequest ? context : context.request).target.method === 'CONNECT';
  const target = isConnect ? ['@authority'] : revision >= 7 ? ['@path', '@query'] : ['@request-target'];
  const ofRequest = (names: string[]) => (forRequest ? names : names.map((name) => `${name};req`));
  const own = [...(forRequest ? [] : ['@status']), ...ofRequest(['@method', ...target]), WIT_FIELD];
  return {
    components: [...new Set([...own, ...(options.components ?? [])])],
    componentsIfPresent: [
      ...(forRequest ? REQUEST_FIELDS : CONTENT_FIELDS),
      ...(options.componentsIfPresent ?? []),
    ],
    forbidden: isConnect ? ofRequest(['@path', '@query']) : [],
  };
}

export function checkForbidden(covered: readonly string[], forbidden: readonly string[]): void {
  const found = forbidden.find((id) => covered.includes(id));
  if (found) throw new HttpSigError('WIMSE_COMPONENT_FORBIDDEN', `CONNECT has no ${found} to cover`);
}

export function hasSignature(context: MessageContext, limits: Limits): boolean {
  return readSignatures(context, limits).some(({ input }) => input.parameters.get('tag') === TAG);
}

/** Up to -06 the label picks one of several signatures; from -07 only the tag does. */
export function selectSignature(context: MessageContext, options: ProfileOptions): ReceivedSignature {
  const all = requireSignatures(context, options);
  const byLabel = revisionOf(options) < 7 && all.length > 1;
  const [only, other] = all.filter(
    ({ label, input }) => input.parameters.get('tag') === TAG && (!byLabel || label === LABEL),
  );
  if (!only) throw new HttpSigError('SIG_NO_MATCH', 'the message has no WIMSE signature');
  if (other) throw new HttpSigError('WIMSE_AMBIGUOUS', `two signatures have the tag "${TAG}"`);
  return openSignature(only, options);
}
