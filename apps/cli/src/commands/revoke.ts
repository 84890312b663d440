import { existsSync } from 'node:fs';
import { splitMandate } from '@actect/act';
import { quote } from '@actect/core/internal';
import { identitiesEndedWith, identityOf } from '@actect/guard/internal';
import { type Desk, openDesk } from '@actect/home/internal/desk/desk';
import { CliError, usageError } from '@actect/home/internal/errors';
import { STANDARD_STREAM } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { requireIdentity } from '@actect/home/internal/identities';
import { findMandate } from '@actect/home/internal/known-mandates';
import { type HeldChain, readMandateFile, writeTokens } from '@actect/home/internal/mandate-file';
import { signRevocationOf } from '@actect/home/internal/oversight';
import { closing } from '@actect/home/internal/storage';
import { readTrust } from '@actect/home/internal/trust';
import { EXIT } from '../exit-codes.js';
import { note, noteError, print } from '../output.js';
import { describeRevocation, type SigningFlags, toSubmit } from './oversight.js';

interface RevokeFlags extends SigningFlags {
  readonly subject?: string;
  readonly all?: boolean;
}

export async function revoke(home: Home, flags: RevokeFlags, target?: string): Promise<number> {
  const { as, out, subject, all } = flags;
  if ([target, subject, all].filter((choice) => choice !== undefined).length !== 1)
    throw usageError(
      "say what to revoke in one way: by a mandate's file or id, by --subject NAME, or by --all",
    );
  return closing(openDesk(home, flags), async (desk) => {
    if (target === undefined) return revokeKnown(home, desk, flags);
    const chain = await chainNamed(home, desk, target);
    if (out === undefined) await revokeAt(home, desk, chain, flags);
    else writeTokens(out, [await signRevocationOf(home, chain, as), ...splitMandate(chain)]);
    if (out !== undefined && out !== STANDARD_STREAM) print(toSubmit(out));
    return EXIT.success;
  });
}

async function revokeAt(
  home: Home,
  desk: Desk,
  chain: HeldChain,
  { as, gateway }: SigningFlags,
): Promise<void> {
  await desk.submit([await signRevocationOf(home, chain, as), ...splitMandate(chain)]);
  print(describeRevocation(home, chain[0], gateway));
}

async function chainNamed(home: Home, desk: Desk, target: string): Promise<HeldChain> {
  if (target === STANDARD_STREAM || existsSync(target) || /[./\\]/.test(target))
    return readMandateFile(target);
  const chain = findMandate(await desk.mandates(), target.trim());
  if (chain) return chain;
  throw new CliError(
    'CLI_FILE_UNREADABLE',
    `${quote(target)} is no file, and no mandate known here has that id; "${home.command('status')}" lists them`,
  );
}

/** Expired mandates are revoked too, or they could be renewed. One that cannot be revoked does not save the rest. */
async function revokeKnown(home: Home, desk: Desk, flags: RevokeFlags): Promise<number> {
  const { out, subject: name, gateway } = flags;
  if (out !== undefined)
    throw usageError('--out takes the revocation of one mandate; name it by its file or id');
  // A gateway may know agents that this home does not, and they go by their full names.
  const subject =
    name === undefined || (gateway && name.includes('@'))
      ? name
      : await requireIdentity(home, await readTrust(home), name);
  const chosen = (await desk.mandates())
    .filter(
      ({ chain, status }) => status !== 'revoked' && chain[0].claims.sub === (subject ?? chain[0].claims.sub),
    )
    .map(({ chain }) => chain)
    .sort((left, right) => left.length - right.length || right[0].claims.iat - left[0].claims.iat);
  const ended = new Set<string>();
  let failures = 0;
  for (const chain of chosen) {
    if (chain.some(({ claims }) => ended.has(identityOf(claims)))) continue;
    try {
      await revokeAt(home, desk, chain, flags);
      for (const identity of identitiesEndedWith(chain[0].claims)) ended.add(identity);
    } catch (error) {
      failures++;
      note(`${chain[0].claims.jti} of ${chain[0].claims.sub} is NOT revoked:`);
      noteError(error);
    }
  }
  if (chosen.length === 0) print('No mandate known here was left to revoke');
  note(
    `a mandate that was never used here is unknown here if another home or release 0.1.0 signed it; "${home.command('pause')}" stops those too`,
  );
  return failures > 0 ? EXIT.refused : EXIT.success;
}
