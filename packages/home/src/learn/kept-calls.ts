// The calls whose requests a home's guards kept, in the ledger's order. Reading them writes nothing.
import { ActectError } from '@actect/core';
import { decodeJws, decodeObject } from '@actect/core/internal';
import type { TokenId } from '@actect/guard';
import { JEPEvent, type LedgerStorage } from '@actect/jep-ledger';
import { DEFAULT_MAX_LINE_BYTES, LineSplitter, lineText } from '@actect/jep-ledger/internal';
import { type Call, type DecisionEvidence, readEvidence, readKeptRequest } from '@actect/mcp-bind';
import { isPlumbing, keptCall } from '@actect/mcp-bind/internal';
import { serverKeyName } from '../config/server-keys.js';
import { CliError, messageOf } from '../errors.js';
import type { Home } from '../home.js';
import { findIdentity } from '../identities.js';
import { findKey } from '../keys.js';
import { openLedgerStorage, openStoreOrEmpty } from '../storage.js';
import { readTrust } from '../trust.js';

type Decision = DecisionEvidence & { readonly time: number };

export interface KeptCall {
  readonly call: Call;
  readonly decision: Decision;
  /** Whether the guard let it through, as observe mode does even with a call that its mandate refuses. */
  readonly ran: boolean;
  /** Whether it only connects, lists, or keeps a session going. */
  readonly plumbing: boolean;
}

/** `servers` chooses by the names of audiences. Without it, the calls to every server are given. */
export async function* keptCalls(home: Home, servers?: readonly string[]): AsyncGenerator<KeptCall> {
  const audiences = servers && (await audiencesOf(home, servers));
  const store = await openStoreOrEmpty(home);
  let ledger: LedgerStorage | undefined;
  try {
    ledger = await openLedgerStorage(home, { create: false, readOnly: true });
    for await (const decision of decisionsIn(ledger)) {
      if (audiences?.includes(decision.audience) === false) continue;
      const request = await readKeptRequest(idOf(decision.ect), store);
      const ran = decision.verdict === 'allowed' || !decision.enforced;
      if (request)
        yield { call: keptCall(request.body), decision, ran, plumbing: isPlumbing(decision.action) };
    }
  } finally {
    await Promise.all([store.close(), ledger?.close()]);
  }
}

async function audiencesOf(home: Home, names: readonly string[]): Promise<string[]> {
  const trust = await readTrust(home);
  // A server of actect.yaml may have the name of a key, such as `server`, and is then the one that is meant.
  const audienceOf = async (name: string) =>
    (await findKey(home, serverKeyName(name)))?.owner ?? (await findIdentity(home, trust, name)) ?? name;
  return Promise.all(names.map(audienceOf));
}

/** Checks each decision's own hash. The chain between the events is for `actect verify`. */
async function* decisionsIn(ledger: LedgerStorage): AsyncGenerator<Decision> {
  const lines = new LineSplitter(DEFAULT_MAX_LINE_BYTES);
  for await (const chunk of ledger.readArchive()) {
    for (const { bytes, number } of lines.split(chunk)) {
      const decision = decisionOn(bytes, number);
      if (decision) yield decision;
    }
  }
}

function decisionOn(line: Uint8Array, number: number): Decision | undefined {
  try {
    const text = lineText(line);
    // Most lines hold something else, and hashing them would take most of the time.
    const evidence = text.includes('"decision"') ? readEvidence(JEPEvent.fromLine(text)) : undefined;
    return evidence?.kind === 'decision' ? evidence : undefined;
  } catch (error) {
    if (!(error instanceof ActectError)) throw error;
    const message = `line ${number} of the ledger is damaged: ${messageOf(error)}; run "actect verify"`;
    throw new ActectError(error.code, message);
  }
}

function idOf(ect: string): TokenId {
  const refuse = (_rule: string, detail: string) =>
    new CliError('CLI_FILE_MALFORMED', `the ledger holds a damaged token: ${detail}; run "actect verify"`);
  const { payload } = decodeJws(ect, { maxTokenBytes: Number.POSITIVE_INFINITY }, refuse);
  return decodeObject(payload, 'payload', refuse) as TokenId;
}

/** For when there is nothing to learn from or to try. */
export function nothingKept(what: string, servers?: readonly string[]): CliError {
  const where = servers ? ` for the server ${servers.join(' or ')}` : '';
  return new CliError(
    'CLI_USAGE',
    `no ${what} has been kept${where}. After "actect adopt", restart the host and let the agent work. Any other guard needs "--observe --keep-requests 7d", or "mode: observe" and "keep_requests: 7d" applied in actect.yaml`,
  );
}
