// Why a call was refused or held, in at least as many words as its agent was told.
import type { Mandate } from '@actect/act';
import { decidingRule } from '@actect/audit/internal';
import type { JsonValue } from '@actect/core';
import { asObject } from '@actect/core/internal';
import { type DecisionEvidence, decide, type GuardStore, readKeptRequest } from '@actect/mcp-bind';
import { keptCall } from '@actect/mcp-bind/internal';
import type { Home } from '../home.js';
import { openStoreOrEmpty } from '../storage.js';
import { readToken } from '../tokens.js';

export interface Reason {
  readonly reason: string;
  /** The value of the argument that was refused, if the request was kept. */
  readonly value?: JsonValue;
}

/** Opens the home's store only once a reason needs it. */
export class Explainer {
  readonly #home: Home;
  #store: Promise<GuardStore> | undefined;

  constructor(home: Home) {
    this.#home = home;
  }

  explain(evidence: DecisionEvidence, chain: readonly Mandate[]): Promise<Reason> {
    return explain(evidence, chain, () => {
      this.#store ??= openStoreOrEmpty(this.#home);
      return this.#store;
    });
  }

  async close(): Promise<void> {
    await this.#store?.then((store) => store.close()).catch(() => {});
  }
}

/** A log must stay readable when the store is not, so a request that cannot be read counts as not kept. */
export async function explain(
  evidence: DecisionEvidence,
  chain: readonly Mandate[],
  store: () => Promise<GuardStore>,
): Promise<Reason> {
  const keptRequest = async () => {
    const { iss, jti } = readToken(evidence.ect).claims;
    return readKeptRequest({ iss: String(iss), jti: String(jti) }, await store());
  };
  const isByArgument = evidence.refusal?.code.startsWith('ACT_ARGUMENT_');
  const kept = isByArgument ? await keptRequest().catch(() => undefined) : undefined;
  return reasonFor(evidence, chain, kept?.body);
}

/** With the kept body, the call is decided again, which gives the very words that the agent got. */
function reasonFor(evidence: DecisionEvidence, chain: readonly Mandate[], body: string | undefined): Reason {
  const { action, inputActions, definition, facts } = evidence;
  const call = body === undefined ? undefined : keptCall(body);
  const ruling = decide(chain, { action, inputActions, definition, ...call }, facts, {
    argumentRules: call ? undefined : 'unchecked',
  });
  const { text: reason, argument } = decidingRule(evidence, chain, ruling, {});
  if (!call || argument === undefined) return { reason };
  const names = argument.startsWith('/') ? argument.slice(1).split('/') : undefined;
  const path = names?.map((name) => name.replaceAll('~1', '/').replaceAll('~0', '~')) ?? [argument];
  const member = (value: JsonValue | undefined, name: string) =>
    Array.isArray(value)
      ? value[Number(name)]
      : Object.hasOwn(asObject(value), name)
        ? asObject(value)[name]
        : undefined;
  return { reason, value: path.reduce(member, call.arguments) };
}
