// Works out what `apply` would change, and changes nothing. The mandates that it signs exist only in memory.
import { isDeepStrictEqual } from 'node:util';
import type { Limits, Mandate } from '@actect/act';
import { lastSeen } from '../definitions.js';
import { codeOf } from '../errors.js';
import { grantMandate } from '../granting.js';
import type { Home } from '../home.js';
import { type PinChange, pinChanges } from '../pin-changes.js';
import { chosenActions, HOST_ACTIONS } from '../policy/capabilities.js';
import { mandatesForAgents, termsOf } from './agents.js';
import type { Config, ConfiguredServer } from './file.js';
import { type Lapse, lapsesOf } from './lapses.js';
import { lastPins, pinnedAs, pinsIn, toolsSeen } from './pinning.js';
import { serverAudience } from './server-keys.js';
import { type AppliedServer, chainOf, type Snapshot, subjectOf } from './snapshot.js';

export interface PlanOptions {
  /** Applies only the servers with these names. Every other one runs on as it is, whatever the file says of it. */
  readonly only?: readonly string[];
  /** Is shown each pinned definition that a server has changed. Only a person's yes may give true. Default: none is accepted. */
  accept?(server: string, change: PinChange): boolean | Promise<boolean>;
}

export interface ServerChange {
  readonly name: string;
  /** Absent for a server that is added. */
  readonly before?: AppliedServer;
  /** Absent for a server that is removed. */
  readonly after?: AppliedServer;
  /** Why a server that stays gets a new mandate, if it does. */
  readonly reason?: Lapse | 'policy' | 'ttl' | 'pins';
  /** Whether the file says something else than was applied. A mandate also changes with time, or with new pins. */
  readonly isEdited: boolean;
  /** What the policy's author probably did not mean. */
  readonly warnings: readonly string[];
}

export interface Plan {
  /** Every server of the file, as it would run. */
  readonly servers: readonly AppliedServer[];
  readonly changes: readonly ServerChange[];
  /** By its token, each applied mandate that can no longer be used, and why. */
  readonly lapses: ReadonlyMap<string, Lapse>;
  /** Present if it changes. */
  readonly segmentSize?: { readonly after: number | undefined };
}

/** Whether the guards already run what the file says. */
export const isEmpty = ({ changes, segmentSize }: Plan) => changes.length === 0 && !segmentSize;

export async function planApply(
  home: Home,
  config: Config,
  snapshot: Snapshot,
  { only, accept }: PlanOptions = {},
): Promise<Plan> {
  const isChosen = ({ name }: { name: string }) => only?.includes(name) ?? true;
  const applied = new Map(snapshot.servers.filter(isChosen).map((server) => [server.name, server]));
  const lapses = await lapsesOf(home, snapshot.servers);
  const planned: (ServerChange & { after: AppliedServer })[] = [];
  for (const server of config.servers.filter(isChosen)) {
    const before = applied.get(server.name);
    const change = await planServer(home, server, {
      before,
      lapse: before && lapses.get(before.mandate),
      accept,
    });
    const agentMandates = await mandatesForAgents(home, server.agents, change, lapses);
    const hasOtherAgents = !isDeepStrictEqual(
      (before?.agentMandates ?? []).map(subjectOf),
      agentMandates.map(subjectOf),
    );
    planned.push({
      ...change,
      after: { ...change.after, ...(agentMandates.length > 0 && { agentMandates }) },
      isEdited: change.isEdited || hasOtherAgents,
    });
    applied.delete(server.name);
  }
  const removed = [...applied.values()].map((before) => ({
    name: before.name,
    before,
    isEdited: true,
    warnings: [],
  }));
  return {
    servers: [
      ...snapshot.servers.filter((server) => !isChosen(server)),
      ...planned.map(({ after }) => after),
    ],
    changes: [...planned.filter(({ before, after }) => !isDeepStrictEqual(before, after)), ...removed],
    lapses,
    segmentSize:
      only || config.segmentSize === snapshot.segmentSize ? undefined : { after: config.segmentSize },
  };
}

async function planServer(
  home: Home,
  server: ConfiguredServer,
  { before, lapse, accept }: { before?: AppliedServer; lapse?: Lapse } & PlanOptions,
): Promise<ServerChange & { after: AppliedServer }> {
  const { name, policy, settings } = server;
  const audience = await serverAudience(home, name);
  const seen = lastSeen(home, audience);
  const former = before && chainOf(before)[0];
  const isPinning = settings.pin !== false;
  const actions = [...chosenActions(policy), ...policy.ask];
  const staying = lastPins(former?.claims.cap ?? [], seen).filter(({ action }) =>
    [...actions, ...HOST_ACTIONS].includes(action),
  );
  const accepted: PinChange[] = [];
  for (const change of isPinning ? pinChanges(staying, seen) : [])
    if ((await accept?.(name, change)) && change.seen.length === 1) accepted.push(change);

  const warnings: string[] = [];
  const noting = home.withNotes({ ...home.notes, note: (warning) => void warnings.push(warning) });
  const candidate = await grantMandate(noting, policy, {
    to: 'agent',
    allowNone: actions.length === 0,
    server: {
      audience,
      hasLocalFiles: settings.files !== 'remote',
      tools: toolsSeen(seen),
      pin: (capabilities) => (isPinning ? pinnedAs(capabilities, seen, staying, accepted) : capabilities),
    },
  }).catch((error) => {
    throw /^(CLI_USAGE$|ACT_)/.test(codeOf(error) ?? '') ? server.policyError(error) : error;
  });
  if (actions.length === 0 && settings.mode === 'enforce')
    warnings.push(
      'its policy allows no tool, so every call is refused; give it a "policy", or "mode: observe"',
    );

  const after = { name, mandate: candidate.token, ttl: policy.ttl, settings };
  if (!before || !former) return { name, after, isEdited: true, warnings };
  const edit = editOf(before, after);
  // New pins alone are not worth a budget that starts afresh, and hold nothing back in observe mode.
  const repins = accepted.length > 0 || !isPinning || (settings.mode === 'enforce' && !hasBudget(former));
  const hasOtherPins = !isDeepStrictEqual(pinsIn(former.claims.cap), pinsIn(candidate.claims.cap));
  const reason = lapse ?? edit ?? (repins && hasOtherPins ? 'pins' : undefined);
  return {
    name,
    before,
    after: reason ? after : { ...after, mandate: before.mandate },
    reason,
    isEdited: edit !== undefined || !isDeepStrictEqual(before.settings, settings),
    warnings,
  };
}

function editOf(before: AppliedServer, after: AppliedServer): 'policy' | 'ttl' | undefined {
  const said = (server: AppliedServer) => [subjectOf(server.mandate), termsOf(chainOf(server)[0])];
  if (!isDeepStrictEqual(said(before), said(after))) return 'policy';
  return before.ttl === after.ttl ? undefined : 'ttl';
}

function hasBudget({ claims: { cap, limits } }: Mandate): boolean {
  const hasCount = ({ max_calls, rate }: Limits = {}) => max_calls !== undefined || rate !== undefined;
  return (
    hasCount(limits) ||
    cap.some(({ constraints }) => hasCount(constraints) || constraints?.total !== undefined)
  );
}
