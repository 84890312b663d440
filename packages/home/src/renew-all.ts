import { splitMandate } from '@actect/act';
import { identitiesEndedWith, identityOf } from '@actect/guard/internal';
import { renewChain } from './delegating.js';
import { describeError } from './errors.js';
import type { Home } from './home.js';
import { knownMandates, recordMandate } from './known-mandates.js';
import { type HeldChain, readMandateFile, writeTokens } from './mandate-file.js';

/**
 * Renews each mandate that this home wrote to a file, if that file still holds it and it is not revoked. Parents come
 * first, so that a child is delegated anew from its parent's renewal.
 */
export async function* renewMandateFiles(
  home: Home,
  ttl: number | undefined,
  onFailure: () => void,
): AsyncGenerator<{ file: string; chain: HeldChain }> {
  const known = (await knownMandates(home)).sort((left, right) => left.chain.length - right.chain.length);
  /** By the identity of each mandate that they renew. */
  const renewals = new Map<string, HeldChain>();
  for (const { chain, status, file } of known) {
    if (status === 'revoked' || file === undefined) continue;
    const held = await readMandateFile(file).catch(() => undefined);
    if (held?.[0].token !== chain[0].token) continue;
    try {
      const parent = chain[1] && renewals.get(identityOf(chain[1].claims));
      const renewed = await renewChain(home, chain, { ttl, under: parent });
      writeTokens(file, splitMandate(renewed));
      await recordMandate(home, renewed, file);
      for (const identity of identitiesEndedWith(renewed[0].claims)) renewals.set(identity, renewed);
      yield { file, chain: renewed };
    } catch (error) {
      onFailure();
      home.notes.note(`${file} is NOT renewed: ${describeError(error)}`);
    }
  }
}
