import { type PublicKey, thumbprint } from '@actect/core';
import { assertKeyUsable, quote } from '@actect/core/internal';
import { McpBindError, tell } from '../errors.js';
import type { GuardSettings } from '../options.js';

/**
 * Tells the operator if the guard's own trust shows that callers will refuse its receipts. It signs nothing, since a
 * signer may be remote. It does not stop the guard, since callers may hold other keys than the guard does.
 */
export async function checkOwnKey({ signer, audience, trust, clock, onError }: GuardSettings): Promise<void> {
  try {
    const query = { kid: signer.kid, owner: audience, now: clock() };
    const found = await trust().keys.resolve(query);
    // A guard has no need to trust its own key.
    if (!found) return;
    const refuse = (detail: string) => new WrongSigner(audience, detail);
    assertKeyUsable(found, query, (rule, detail) =>
      refuse(rule === 'KEY_OWNER' ? `key ${quote(query.kid)} belongs to ${quote(found.owner)}` : detail),
    );
    const { publicKey } = signer as { publicKey?: PublicKey };
    if (publicKey?.jwk && thumbprint(publicKey) !== thumbprint(found.key))
      throw refuse(`another key is trusted under the id ${quote(query.kid)}`);
  } catch (error) {
    // A resolver that fails says nothing about the key, and the first call will report it.
    if (error instanceof WrongSigner)
      tell(onError ?? (({ message }) => console.warn(`actect: ${message}`)), error);
  }
}

class WrongSigner extends McpBindError {
  constructor(audience: string, detail: string) {
    super(
      'MCP_OPTIONS',
      `callers will refuse every receipt, because ${detail}; give the guard a signing key that is trusted for its audience, ${quote(audience)}`,
    );
  }
}
