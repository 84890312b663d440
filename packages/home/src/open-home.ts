import { type MandateChain, splitMandate } from '@actect/act';
import { printable } from '@actect/core';
import { HttpSigner } from '@actect/guard/http';
import { httpGuardOn } from '@actect/guard/internal';
import { CallSigner } from '@actect/mcp-bind';
import { servicesOf } from '@actect/mcp-bind/internal';
import { receiptOptions, subjectKeys } from './agent.js';
import { CliError, describeError, usageError } from './errors.js';
import type { HomeGuardOptions, HomeSignerOptions, OpenHome, OpenHomeOptions } from './front-door.js';
import { grantMandate } from './granting.js';
import { ENVIRONMENT, Home } from './home.js';
import { initHome } from './init.js';
import { recordMandate } from './known-mandates.js';
import { decodeChain } from './mandate-file.js';
import { type OpenGuard, openGuard, serverKey } from './open-guard.js';
import { pendingCalls, signAnswer, signRevocationOf, submitAnswer, submitRevocation } from './oversight.js';
import { followTrust } from './trust.js';

/**
 * Opens a home: the folder of keys, trust, ledger and store that the `actect` command works on.
 *
 * @example
 * ```js
 * const home = await openHome({ dir: '.actect', create: true, onNote: console.error });
 * ```
 */
export async function openHome(options: OpenHomeOptions = {}): Promise<OpenHome> {
  const home = await findHome(options);
  const guards: Promise<OpenGuard>[] = [];
  let closed: Promise<void> | undefined;

  async function answer(id: string, approved: boolean) {
    const { call, token } = await signAnswer(home, await pendingCalls(home), id, { approved });
    await submitAnswer(home, call.audience, token);
  }

  async function guard({
    audience = 'server',
    mode,
    protect,
    publicUrl,
    keepRequestsFor,
  }: HomeGuardOptions = {}) {
    if (closed) throw usageError('the home is closed; open it again with openHome');
    const flags = { aud: audience, observe: mode === 'observe', protect, keepRequests: keepRequestsFor };
    const opening = serverKey(home, audience).then((key) =>
      openGuard(home, key, flags, { command: [], publicUrl }),
    );
    guards.push(opening);
    return (await opening).guard;
  }

  async function signerOptions(mandate: MandateChain, { fetch, hold, follows }: HomeSignerOptions = {}) {
    const [chain, signer] = [chainOf(mandate), subjectKeys(home)];
    // A missing key is reported now, and not at the first call.
    await signer(chain[0]);
    return { mandate: chain, signer, fetch, hold, follows, ...receiptOptions(home, await followTrust(home)) };
  }

  return {
    async grant({ to, policy }) {
      // The parsers of policies, and the audit below, load only in a program that uses them.
      const { readPolicyFile, readPolicyObject } = await import('./policy/file.js');
      const asked = typeof policy === 'string' ? await readPolicyFile(policy) : readPolicyObject(policy);
      const mandate = await grantMandate(home, asked, { to });
      await recordMandate(home, [mandate]);
      return mandate;
    },
    guard,
    signer: async (mandate, given) => new CallSigner(await signerOptions(mandate, given)),
    httpGuard: async (given) => httpGuardOn(servicesOf(await guard(given))),
    httpSigner: async (mandate, given) => new HttpSigner(await signerOptions(mandate, given)),
    pending: () => pendingCalls(home),
    approve: (id) => answer(id, true),
    deny: (id) => answer(id, false),
    async revoke(mandate) {
      const chain = chainOf(mandate);
      await submitRevocation(home, await signRevocationOf(home, chain), chain);
    },
    async verify() {
      const { verifyHome } = await import('./audit/verify-home.js');
      return verifyHome(home, { seal: guards.length > 0 && !closed });
    },
    close() {
      closed ??= closeAll(guards);
      return closed;
    },
  };
}

async function findHome({ dir, create, onNote, fetch }: OpenHomeOptions): Promise<Home> {
  const { env } = process;
  const note = (message: string) => onNote?.(printable(message));
  // The database counts with `dir` too, as it does with --home. Otherwise "actect revoke" would miss these guards.
  const home = new Home(
    {
      home: dir ?? env[ENVIRONMENT.home],
      postgres: env[ENVIRONMENT.postgres],
      postgresSchema: env[ENVIRONMENT.postgresSchema],
    },
    { note, noteError: (error) => note(describeError(error)) },
    fetch,
  );
  if (home.exists) return home;
  if (!create) {
    throw new CliError(
      'CLI_HOME_MISSING',
      `${home.path} has no trust.json; pass "create: true" to make a home there, or name another in "dir"`,
    );
  }
  await initHome(home);
  return home;
}

const chainOf = (mandate: MandateChain) => decodeChain(splitMandate(mandate));

/** One guard's failure to close leaves no other open. A guard that failed to open has told its own caller. */
async function closeAll(guards: readonly Promise<OpenGuard>[]): Promise<void> {
  const results = await Promise.allSettled(
    guards.map((opening) =>
      opening.then(
        (guard) => guard.close(),
        () => {},
      ),
    ),
  );
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}
