// What the index notes of each event: the earlier ones that it cites, and the names by which it is found.
import type { Evidence, RevocationClaims } from '@actect/guard';
import {
  chainDigest,
  decodeHeld,
  EVENTS_IN_AN_ENTRY,
  identityOf,
  REVOCATION,
  unverifiedClaims,
} from '@actect/guard/internal';
import type { JEPEvent } from '@actect/jep-ledger';
import type { Citations, IndexTables } from './tables.js';

/** Every mandate's bundle may need these events. */
export const FOR_ALL = 'all';
export const OPEN_CALL = 'open';

/** The first entries of the chains that include a mandate. */
export const chainsWith = (identity: string) => `with ${identity}`;
export const revocationsOf = (identity: string) => `ends ${identity}`;

export const identitiesIn = (chain: readonly string[]) =>
  chain.map((token) => identityOf(decodeHeld(token).claims));

export function noteEvent(
  tables: IndexTables,
  { sequence, call_id }: JEPEvent,
  evidence: Evidence,
): Citations {
  const find = (name: string) => tables.named(name).at(-1);
  const name = (...names: string[]) => {
    for (const each of names) tables.name(each, sequence);
  };
  const call = `${OPEN_CALL} ${call_id}`;

  if (evidence.kind === 'outcome') {
    const began = find(call);
    tables.forget(call);
    if (began === undefined) name(FOR_ALL);
    const task = evidence.task && `task ${evidence.task.id}`;
    if (task && evidence.task?.state === 'started') name(task);
    return { began, chain: began && tables.row(began)?.chain, earlier: task ? find(task) : undefined };
  }
  if (evidence.kind === 'segment') {
    tables.forget('opening');
    name('opening');
  }
  if (evidence.kind === 'directive') name(FOR_ALL);
  if (evidence.kind === 'state') {
    // Only the first opening that is still here tells of anything that the events themselves do not.
    const began = find('opening');
    if (evidence.unfinished && (began ?? 0) - (tables.first()?.sequence ?? 0) < EVENTS_IN_AN_ENTRY)
      name(FOR_ALL);
    return { began };
  }
  if (evidence.kind === 'mandate') {
    const digest = `chain ${chainDigest(evidence.chain)}`;
    const [earlier, began] = [find(digest), find('opening')];
    if (earlier !== undefined) return { earlier, began };
    name(digest, ...identitiesIn(evidence.chain).map(chainsWith));
    return { chain: sequence, began };
  }
  if (evidence.kind === 'decision') name(call);
  if (evidence.kind === 'revocation') {
    const { iss, jti } = (unverifiedClaims(evidence.token, REVOCATION) as unknown as RevocationClaims)
      .mandate;
    name(...[jti, ...(evidence.renews ?? [])].map((id) => revocationsOf(identityOf({ iss, jti: id }))));
  }
  if (!('chain' in evidence)) return {};
  const chain = find(`chain ${evidence.chain}`);
  if (chain === undefined) name(FOR_ALL);
  return { chain };
}
