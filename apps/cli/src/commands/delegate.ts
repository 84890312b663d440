import { delegateChain, renewChain } from '@actect/home/internal/delegating';
import type { Home } from '@actect/home/internal/home';
import { readMandateFile } from '@actect/home/internal/mandate-file';
import { type PolicyFlags, policyFrom } from '@actect/home/internal/policy/flags';
import { type OutputFlags, publish } from './grant.js';

export async function delegate(
  home: Home,
  flags: PolicyFlags & OutputFlags & { to: string },
  file: string,
): Promise<void> {
  const chain = await readMandateFile(file);
  publish(await delegateChain(home, chain, await policyFrom(flags), { to: flags.to, file }), flags);
}

export async function renew(
  home: Home,
  { ttl, out, json }: Partial<OutputFlags> & { ttl?: number },
  file: string,
): Promise<void> {
  publish(await renewChain(home, await readMandateFile(file), ttl), { out: out ?? file, json });
}
