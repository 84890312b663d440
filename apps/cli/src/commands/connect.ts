import { ActectError } from '@actect/core';
import { isLoopback, quote, systemClock } from '@actect/core/internal';
import { type HeaderLine, relayStdio, sendHttp, urlUpstream } from '@actect/gateway/internal';
import { Agent, receiptOptions } from '@actect/home/internal/agent';
import { CliError, codeOf, usageError, withAdvice } from '@actect/home/internal/errors';
import type { Home } from '@actect/home/internal/home';
import { findIdentity } from '@actect/home/internal/identities';
import { audiencesOf, type HeldChain } from '@actect/home/internal/mandate-file';
import { followTrust, keysOf } from '@actect/home/internal/trust';
import { CallSigner, type ImportedTrust } from '@actect/mcp-bind';
import { note } from '../output.js';
import { reporter, stdio } from '../relay/reporter.js';
import { exitSoon, stopSignal } from '../relay/waiting.js';

interface ConnectFlags {
  readonly mandate?: string;
  readonly aud?: string;
  readonly hold?: number;
  readonly header?: HeaderLine[];
  readonly maxMessageBytes: number;
  readonly maxTokenBytes: number;
  readonly maxHeaderBytes: number;
}

export async function connect(home: Home, flags: ConnectFlags, url: URL): Promise<void> {
  if (url.username || url.password) throw usageError('give credentials with --header, not in the URL');
  const trust = await followTrust(home);
  const { agent, fetched } = await openAgent(home, url, flags);
  const audience = await audienceFor(home, trust.value, agent.file.value, flags.aud);
  if (agent.file.value[0].claims.exp <= systemClock())
    note(agent.explain(new ActectError('ACT_EXPIRED', 'the mandate has expired')));
  if (url.protocol === 'http:' && !isLoopback(url.hostname)) {
    note('calls are signed but not encrypted over http://, so the network can read them; use https://');
  }

  const { maxMessageBytes, maxHeaderBytes } = flags;
  // How long its own mandates may be is for the gateway to say.
  const maxTokenBytes = fetched ? maxHeaderBytes : flags.maxTokenBytes;
  const signedFetch = new CallSigner({
    mandate: agent.mandate,
    signer: agent.signer,
    ...receiptOptions(home, trust),
    hold: flags.hold ?? fetched?.hold,
    fetch: (target, init) => sendHttp(String(target), init),
    maxMessageBytes,
    maxTokenBytes,
    maxHeaderBytes,
  }).fetchFor(url, { audience });

  async function endpoint(init: RequestInit): Promise<Response> {
    // `apply` revokes the mandate that it replaces, so a call under the last one that we know could be refused.
    await fetched?.refresh();
    return signedFetch(url, init);
  }
  const upstream = urlUpstream({
    endpoint,
    headers: flags.header,
    hasReceipts: true,
    maxMessageBytes,
    reporter,
  });
  const { mandate, explain } = agent;
  await relayStdio(upstream, {
    ...stdio(flags),
    stopping: stopSignal(),
    mandate,
    explain,
    showsAllTools: fetched?.isObserving,
    outlastsRevocation: fetched !== undefined,
  });
  exitSoon();
}

/** Without a file, the mandate is the one that the gateway has for this home's agent. */
async function openAgent(home: Home, url: URL, { mandate: file, header }: ConnectFlags) {
  if (file !== undefined) return { agent: await Agent.open(home, file) };
  const { FetchedMandate } = await import('@actect/home/internal/desk/fetched-mandate');
  const fetched = await FetchedMandate.open(home, url, header).catch((error) => {
    throw codeOf(error) === 'CLI_SERVER_FAILED'
      ? withAdvice(error, 'for any other server, give --mandate FILE')
      : error;
  });
  const renewal = `its issuer can renew it with "actect renew --all" in the gateway's home`;
  return { agent: await Agent.following(home, { file: fetched, renewal, regrant: 'actect apply' }), fetched };
}

async function audienceFor(
  home: Home,
  trust: ImportedTrust,
  [mandate]: HeldChain,
  name: string | undefined,
): Promise<string> {
  const audiences = audiencesOf(mandate);
  const chosen =
    name === undefined || audiences.includes(name) ? name : ((await findIdentity(home, trust, name)) ?? name);
  const [audience, ...others] = audiences.filter((candidate) => candidate === (chosen ?? candidate));
  if (audience === undefined || others.length > 0) {
    throw usageError(
      `the mandate is for ${audiences.join(' and ')}; say with --aud which of them is at this URL`,
    );
  }
  if (keysOf(trust, audience).length === 0 && !audience.startsWith('did:key:')) {
    throw new CliError(
      'CLI_KEY_MISSING',
      `no key of ${quote(audience)} is trusted here, so its receipts could not be checked; run "actect trust export" there, then "${home.command('trust', 'add', 'FILE')}"`,
    );
  }
  return audience;
}
