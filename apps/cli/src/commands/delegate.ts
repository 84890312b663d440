import type { MandateClaims } from '@actect/act';
import { renewServer, renewServers } from '@actect/home/internal/config/renew';
import { delegateChain, renewChain } from '@actect/home/internal/delegating';
import { usageError } from '@actect/home/internal/errors';
import type { Home } from '@actect/home/internal/home';
import { type HeldChain, readMandateFile } from '@actect/home/internal/mandate-file';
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
  readonly server?: string;
}

export async function renew(home: Home, flags: RenewFlags, file?: string): Promise<number> {
  const { ttl, out, json, all, server } = flags;
  if ([file, all, server].filter((choice) => choice !== undefined).length !== 1)
    throw usageError("say what to renew in one way: by a mandate's file, by --server NAME, or by --all");
  if (file === undefined) return renewInPlace(home, flags);
  await publish(home, await renewChain(home, await readMandateFile(file), { ttl }), {
    out: out ?? file,
    json,
  });
  return EXIT.success;
}

/** One mandate that cannot be renewed does not hold up the rest. */
async function renewInPlace(home: Home, { ttl, out, json, server: name }: RenewFlags): Promise<number> {
  if (out !== undefined)
    throw usageError('--all and --server replace a mandate where it is, so they take no --out');
  const renewed: { out?: string; server?: string; claims: MandateClaims }[] = [];
  let failures = 0;
  const onFailure = () => failures++;
  const report = (place: { out?: string; server?: string }, [{ claims }]: HeldChain) => {
    renewed.push({ ...place, claims });
    const what = place.out ?? `the server ${place.server}`;
    if (!json) print(`Renewed ${what} for ${claims.sub}, until ${formatTime(claims.exp)}`);
  };
  const servers =
    name === undefined ? await renewServers(home, ttl, onFailure) : await renewServer(home, name, ttl);
  for (const { server, chain } of servers) report({ server }, chain);
  if (name === undefined)
    for await (const { file, chain } of renewMandateFiles(home, ttl, onFailure)) report({ out: file }, chain);
  if (json) printJson(renewed);
  else if (renewed.length + failures === 0)
    note(
      `no mandate is known here that could be renewed; a revoked one never is, so sign anew with "${home.command('apply')}" or "grant"`,
    );
  return failures > 0 ? EXIT.refused : EXIT.success;
}
