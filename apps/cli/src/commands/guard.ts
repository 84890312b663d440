import { verifyMandate } from '@actect/act';
import { ActectError } from '@actect/core';
import { systemClock } from '@actect/core/internal';
import { relayStdio } from '@actect/gateway/internal';
import { Agent } from '@actect/home/internal/agent';
import { codeOf, usageError, withAdvice } from '@actect/home/internal/errors';
import type { Home } from '@actect/home/internal/home';
import { audiencesOf, type HeldChain } from '@actect/home/internal/mandate-file';
import { type GuardFlags, openGuard, serverKey } from '@actect/home/internal/open-guard';
import { credentialFiles } from '@actect/home/internal/remote/headers';
import { closing } from '@actect/home/internal/storage';
import { formatTime } from '@actect/home/internal/text';
import { readTrust } from '@actect/home/internal/trust';
import { EXIT } from '../exit-codes.js';
import { note } from '../output.js';
import { notifierFor } from '../relay/notices.js';
import { filesAt } from '../relay/remote.js';
import { reporter, stdio } from '../relay/reporter.js';
import { assertOneServer, type ServerFlags, type ServerLimits } from '../relay/server-flags.js';
import { upstreamFor } from '../relay/upstream.js';
import { exitSoon, stopSignal } from '../relay/waiting.js';

export async function guard(
  home: Home,
  {
    mandate: file,
    ...flags
  }: GuardFlags & ServerLimits & ServerFlags & { mandate?: string; path?: string[]; hold?: number },
  command: string[],
): Promise<number> {
  if (file === undefined) throw usageError('give --server NAME, or --mandate FILE');
  if (command.length === 0 && !flags.upstream)
    throw usageError(`the server's command is missing; it goes last, after "--", or give --upstream URL`);
  assertOneServer(flags, command);
  const server = await serverKey(home, flags.aud);
  const agent = await Agent.open(home, file);
  const chain = agent.file.value;
  const isExpired = await checkAtStart(home, chain, server.owner);
  // It stays up, so that the host shows the same advice and a renewal needs no restart.
  if (isExpired)
    note(
      agent.explain(
        new ActectError('ACT_EXPIRED', `the mandate expired at ${formatTime(chain[0].claims.exp)}`),
      ),
    );

  const { upstream, credentialsStamp } = await upstreamFor(home, flags.upstream ?? command, {
    ...flags,
    reporter,
  });
  const files = filesAt(flags.upstream, flags.files, reporter);
  const stopping = stopSignal();
  const protect = [agent.file.path, ...credentialFiles(flags), ...(flags.protect ?? [])];
  // The one client is waiting for the flush, so a worker thread would only delay its answer.
  const opening = openGuard(
    home,
    server,
    { ...flags, protect, files },
    {
      command,
      blockingFlush: true,
      diffCommand: ['inspect', agent.file.path],
      notifier: notifierFor(flags.aud, flags.path),
    },
  );
  await closing(opening, (opened) => {
    const { signer, explain } = agent;
    const mandate = () => opened.refresh().then(agent.mandate);
    return relayStdio(upstream, {
      credentialsStamp,
      ...stdio(flags),
      stopping,
      mandate: agent.mandate,
      explain,
      connect: (ends) => opened.guard.connect({ ...ends, mandate, signer, explain, hold: flags.hold }),
    });
  }).finally(exitSoon);
  const wasNeverUsable = isExpired && agent.file.isUsable && agent.file.value === chain;
  return wasNeverUsable ? EXIT.refused : EXIT.success;
}

/** Refuses a mandate that this guard could never accept, and says whether it has merely expired. */
async function checkAtStart(home: Home, chain: HeldChain, audience: string): Promise<boolean> {
  const { keys, issuers: trustedIssuers } = await readTrust(home);
  const [leaf] = chain;
  const now = Math.min(systemClock(), leaf.claims.exp - 1);
  await verifyMandate(chain, keys, { audience, trustedIssuers, now }).catch((error) => {
    const advice = codeOf(error)?.includes('AUDIENCE')
      ? `it is for ${audiencesOf(leaf).join(' and ')}, so give --aud, or grant one for ${audience}`
      : `grant a mandate in this home (${home.path}), or trust its issuer with "actect trust add"`;
    throw withAdvice(error, advice);
  });
  return leaf.claims.exp <= systemClock();
}
