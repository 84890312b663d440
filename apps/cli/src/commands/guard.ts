import { verifyMandate } from '@actect/act';
import { ActectError } from '@actect/core';
import { systemClock } from '@actect/core/internal';
import {
  OversizedLine,
  oversizedReply,
  readLines,
  StdioServer,
  Window,
  within,
  writeLine,
} from '@actect/gateway/internal';
import { CliError, codeOf, EXIT, withAdvice } from '../errors.js';
import type { Home } from '../home/home.js';
import { audiencesOf, type HeldChain } from '../home/mandate-file.js';
import { closing } from '../home/storage.js';
import { readTrust } from '../home/trust.js';
import { formatTime, note, noteError } from '../output.js';
import { Agent } from '../relay/agent.js';
import { type GuardFlags, type OpenGuard, openGuard, serverKey } from '../relay/open-guard.js';
import { programOf, reporter } from '../relay/reporter.js';
import { exitSoon, stopSignal } from '../relay/waiting.js';

/** After the client has closed its end: seconds for the server to finish its open calls, or to leave if it has none. */
const SECONDS_TO_FINISH = 8;
const SECONDS_TO_LEAVE = 1;
const SECONDS_FOR_LAST_WORDS = 0.25;

export async function guard(
  home: Home,
  flags: GuardFlags & { mandate: string },
  command: string[],
): Promise<number> {
  const server = await serverKey(home, flags.aud);
  const agent = await Agent.open(home, flags.mandate);
  const chain = agent.file.value;
  const isExpired = await checkAtStart(home, chain, server.owner);
  // It stays up, so that the host shows the same advice and a renewal needs no restart.
  if (isExpired)
    note(
      agent.explain(
        new ActectError('ACT_EXPIRED', `the mandate expired at ${formatTime(chain[0].claims.exp)}`),
      ),
    );

  const stopping = stopSignal();
  const protect = [agent.file.path, ...(flags.protect ?? [])];
  // The one client is waiting for the flush, so a worker thread would only delay its answer.
  const opening = openGuard(home, server, { ...flags, protect }, { command, blockingFlush: true });
  await closing(opening, (opened) => relay(opened, agent, command, flags, stopping)).finally(exitSoon);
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

async function relay(
  opened: OpenGuard,
  agent: Agent,
  command: readonly string[],
  flags: GuardFlags,
  stopping: Promise<NodeJS.Signals>,
): Promise<void> {
  // A client that has gone takes nothing more, and its input ends too.
  const toClient = (message: string) =>
    writeLine(process.stdout, message).catch(() => void process.stdin.destroy());
  const connection = opened.guard.connect({
    mandate: () => opened.refresh().then(agent.mandate),
    signer: agent.signer,
    explain: agent.explain,
    toClient,
    toServer: (message) => server.send(message),
  });
  const server = await StdioServer.start(
    programOf(command),
    { ...flags, reporter },
    {
      onMessage: ({ text }) => connection.fromServer(text),
      onUnanswered: (id, reason) => void connection.abandon(id, reason).catch(noteError),
    },
  );

  let isAskedToStop = false;
  void stopping.then((signal) => {
    isAskedToStop = true;
    return server.child.kill(signal);
  });
  const reading = (async () => {
    const window = new Window();
    for await (const line of readLines(process.stdin, flags.maxMessageBytes)) {
      if (line instanceof OversizedLine)
        await toClient(oversizedReply(line, flags.maxMessageBytes, reporter));
      else await window.add(connection.fromClient(line).catch(noteError), line.length);
    }
    await within(SECONDS_TO_FINISH, window.drained());
    const seconds = server.hasOpenRequests ? SECONDS_TO_FINISH : SECONDS_TO_LEAVE;
    server.child.input.end();
    if (await within(seconds, server.child.ended)) return;
    if (server.hasOpenRequests) note('the input has ended, so the open calls are given up');
    isAskedToStop = true;
    await server.child.kill('SIGTERM');
  })();

  const reason = await server.ended;
  const hasFailed = !isAskedToStop && (!server.child.succeeded || server.hasOpenRequests);
  const closed = connection.close(reason);
  // A server that fails at once is gone before the client's first request is read, which must still hear why.
  if (hasFailed) await within(SECONDS_FOR_LAST_WORDS, reading);
  await Promise.race([closed, stopping.then(() => within(SECONDS_FOR_LAST_WORDS, closed))]);
  process.stdin.destroy();
  if (hasFailed) throw new CliError('CLI_SERVER_FAILED', reason);
}
