// Puts together what the console shows. All of it comes through a desk, so it is the same for a gateway elsewhere.

import { type Board, type BoardQuery, type LiveMandate, MAX_SHOWN, type WaitingCall } from '@actect/console';
import { digestJson } from '@actect/core';
import type { PendingApproval } from '@actect/guard';
import { decodeHeld, identityOf, leafOf, rootOf } from '@actect/guard/internal';
import type { Desk } from '@actect/home/internal/desk/desk';
import type { CallContext, Overview, OverviewQuery } from '@actect/home/internal/desk/views';
import type { KnownMandate } from '@actect/home/internal/known-mandates';
import { audiencesOf } from '@actect/home/internal/mandate-file';
import { describeTerms } from '@actect/home/internal/policy/describe';
import { toolName } from '@actect/mcp-bind';

/** Arguments are never cut, so fewer calls are shown when they are large. */
const MAX_ARGUMENT_CHARACTERS = 4_000_000;

export async function readBoard(desk: Desk, query: BoardQuery, gateway: URL | undefined): Promise<Board> {
  const [pending, known] = await Promise.all([desk.pending(), desk.mandates()]);
  const live = known.filter(({ status }) => status === 'live');
  const shown = new Set(query.shown);
  const ordered = pending.toSorted((left, right) => Number(shown.has(right.id)) - Number(shown.has(left.id)));
  const calls = firstThatFit(ordered.slice(0, Math.min(query.waiting, MAX_SHOWN)));
  const mandates = live.slice(0, MAX_SHOWN).map(liveMandate);
  const asked: OverviewQuery = {
    about: 'overview',
    calls: calls.map(({ id }) => id),
    mandates: mandates.map(({ identity }) => identity),
    recent: query.recent,
  };
  const overview = (await desk.look(asked)) as unknown as Overview;
  return {
    gateway: gateway?.origin,
    waiting: calls.map((call) => waitingCall(call, overview.calls[call.id])),
    waitingCount: pending.length,
    mandates,
    mandateCount: live.length,
    home: overview.home,
  };
}

/** Covers all that an answer to the call signs. */
export function fingerprintOf({
  id,
  audience,
  chain,
  action,
  arguments: args,
  salt,
}: PendingApproval): string {
  return digestJson([id, audience, chain, action, args, salt]);
}

function firstThatFit(calls: readonly PendingApproval[]): PendingApproval[] {
  let room = MAX_ARGUMENT_CHARACTERS;
  return calls.filter((call) => {
    if (room <= 0) return false;
    room -= JSON.stringify(call.arguments).length;
    return true;
  });
}

/** The parties are read from the chain that an answer names, and not from the row's own word for them. */
function waitingCall(call: PendingApproval, context: CallContext | undefined): WaitingCall {
  const { id, audience, action, arguments: args, requestedAt, cause } = call;
  const chain = call.chain.map((token) => decodeHeld(token).claims);
  return {
    id,
    fingerprint: fingerprintOf(call),
    server: audience,
    tool: toolName(action) ?? action,
    parties: [rootOf(chain).iss, ...chain.map(({ sub }) => sub).reverse()],
    purpose: leafOf(chain).task.purpose,
    arguments: args,
    requestedAt,
    cause,
    description: context?.description,
    marks: context?.marks ?? [],
  };
}

function liveMandate({ chain: [mandate, parent] }: KnownMandate): LiveMandate {
  const { jti: id, iss: issuer, sub: subject, exp: expires, task } = mandate.claims;
  const { allowed, limits } = describeTerms(mandate);
  return {
    identity: identityOf(mandate.claims),
    parent: parent && identityOf(parent.claims),
    id,
    issuer,
    subject,
    servers: audiencesOf(mandate),
    purpose: task.purpose,
    expires,
    terms: [...allowed, limits],
  };
}
