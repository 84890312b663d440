import { ActectError } from '@actect/core';
import { quote, systemClock } from '@actect/core/internal';
import { isLoopback, relayStdio, sendHttp, urlUpstream } from '@actect/gateway/internal';
import { Agent, receiptOptions } from '@actect/home/internal/agent';
import { CliError, usageError } from '@actect/home/internal/errors';
import type { Home } from '@actect/home/internal/home';
import { findIdentity } from '@actect/home/internal/identities';
import { audiencesOf } from '@actect/home/internal/mandate-file';
import { followTrust, keysOf } from '@actect/home/internal/trust';
import { CallSigner, type ImportedTrust } from '@actect/mcp-bind';
import { note } from '../output.js';
import { reporter, stdio } from '../relay/reporter.js';
import { exitSoon, stopSignal } from '../relay/waiting.js';
import type { HeaderLine } from '../values.js';

interface ConnectFlags {
  readonly mandate: string;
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
  const agent = await Agent.open(home, flags.mandate);
  const audience = await audienceFor(home, trust.value, agent, flags.aud);
  if (agent.file.value[0].claims.exp <= systemClock())
    note(agent.explain(new ActectError('ACT_EXPIRED', 'the mandate has expired')));
  if (url.protocol === 'http:' && !isLoopback(url.hostname)) {
    note('calls are signed but not encrypted over http://, so the network can read them; use https://');
  }

  const { maxMessageBytes, maxTokenBytes, maxHeaderBytes } = flags;
  const signedFetch = new CallSigner({
    mandate: agent.mandate,
    signer: agent.signer,
    ...receiptOptions(home, trust),
    hold: flags.hold,
    fetch: (target, init) => sendHttp(String(target), init),
    maxMessageBytes,
    maxTokenBytes,
    maxHeaderBytes,
  }).fetchFor(url, { audience });

  const endpoint = (init: RequestInit) => signedFetch(url, init);
  const upstream = urlUpstream({
    endpoint,
    headers: flags.header,
    hasReceipts: true,
    maxMessageBytes,
    reporter,
  });
  const { mandate, explain } = agent;
  await relayStdio(upstream, { ...stdio(flags), stopping: stopSignal(), mandate, explain });
  exitSoon();
}

async function audienceFor(
  home: Home,
  trust: ImportedTrust,
  agent: Agent,
  name: string | undefined,
): Promise<string> {
  const audiences = audiencesOf(agent.file.value[0]);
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
