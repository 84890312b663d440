import type { MandateClaims } from '@actect/act';
import { delegateChain, renewChain } from '@actect/home/internal/delegating';
import { usageError } from '@actect/home/internal/errors';
import type { Home } from '@actect/home/internal/home';
import { readMandateFile } from '@actect/home/internal/mandate-file';
import { type PolicyFlags, policyFrom } from '@actect/home/internal/policy/flags';
import { renewMandateFiles } from '@actect/home/internal/renew-all';
import { formatTime } from '@actect/home/internal/text';
import { EXIT } from '../exit-codes.js';
import { note, print, printJson } from '../output.js';
import { type OutputFlags, publish } from './grant.js';

export async function delegate(
  home: Home,
  flags: PolicyFlags & OutputFlags & { to: string },
  file: string,
): Promise<void> {
  const chain = await readMandateFile(file);
  await publish(
    home,
    await delegateChain(home, chain, await policyFrom(flags), { to: flags.to, file }),
    flags,
  );
}

interface RenewFlags extends Partial<OutputFlags> {
  readonly ttl?: number;
  readonly all?: boolean;
}

export async function renew(home: Home, flags: RenewFlags, file?: string): Promise<number> {
  const { ttl, out, json, all } = flags;
  if ((file === undefined) === !all)
    throw usageError("say what to renew in one way: by a mandate's file, or by --all");
  if (file === undefined) return renewAll(home, flags);
  await publish(home, await renewChain(home, await readMandateFile(file), ttl), { out: out ?? file, json });
  return EXIT.success;
}

/** One mandate that cannot be renewed does not hold up the rest. */
async function renewAll(home: Home, { ttl, out, json }: RenewFlags): Promise<number> {
  if (out !== undefined) throw usageError('--all replaces each mandate where it is, so it takes no --out');
  const renewed: { out: string; claims: MandateClaims }[] = [];
  let failures = 0;
  for await (const { file, chain } of renewMandateFiles(home, ttl, () => failures++)) {
    const { claims } = chain[0];
    renewed.push({ out: file, claims });
    if (!json) print(`Renewed ${file} for ${claims.sub}, until ${formatTime(claims.exp)}`);
  }
  if (json) printJson(renewed);
  else if (renewed.length + failures === 0) note('no mandate is known here that could be renewed');
  return failures > 0 ? EXIT.refused : EXIT.success;
}
