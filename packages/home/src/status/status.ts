// What a home allows right now, as plain data. It comes from the snapshot, the store and the ledger's last lines.
import { ActectError } from '@actect/core';
import { systemClock } from '@actect/core/internal';
import type { Restrictions } from '@actect/guard';
import { identitiesEndedWith, identityOf } from '@actect/guard/internal';
import { toolName } from '@actect/mcp-bind';
import { type Lapse, lapsesOf } from '../config/lapses.js';
import { chainOf, readSnapshot, type ServerSettings } from '../config/snapshot.js';
import { formatDuration } from '../durations.js';
import { describeError } from '../errors.js';
import { expiresSoon } from '../expiry.js';
import type { Home } from '../home.js';
import { type KnownMandate, knownMandates } from '../known-mandates.js';
import { audiencesOf } from '../mandate-file.js';
import { pendingCalls } from '../oversight.js';
import { loginPaths } from '../remote/logins.js';
import { restrictionsIn } from '../restrictions.js';
import { counted, formatTime } from '../text.js';
import { readTrust } from '../trust.js';
import { hasWitnesses } from '../witnesses/policy.js';
import { loginProblems } from './logins.js';
import type { Problem } from './problem.js';
import { configProblems, definitionProblems, mandateProblems } from './servers.js';
import { type WitnessStatus, witnessStatus } from './witnesses.js';

/** Times are Unix seconds. */
export interface Status extends Restrictions {
  readonly home: string;
  /** False if some part of the home could not be read. The lists may then lack entries. */
  readonly healthy: boolean;
  readonly servers: readonly ServerStatus[];
  /** Those in force. */
  readonly mandates: readonly MandateStatus[];
  readonly pending: readonly {
    id: string;
    subject: string;
    audience: string;
    tool: string;
    requestedAt: number;
  }[];
  /** Those of the home's witnesses.policy. */
  readonly witnesses: readonly WitnessStatus[];
  readonly problems: readonly Problem[];
}

export interface ServerStatus extends Pick<ServerSettings, 'mode' | 'keepRequests'> {
  readonly name: string;
  readonly audience: string;
  /** The id of its mandate. */
  readonly mandate: string;
  readonly standing: 'live' | 'unknown' | Lapse;
  readonly expires: number;
}

export interface MandateStatus {
  readonly id: string;
  readonly subject: string;
  readonly expires: number;
  readonly issuer: string;
  readonly audiences: readonly string[];
  readonly purpose: string;
  /** Whether a renewal has taken its place. It stays in force until it expires. */
  readonly renewed: boolean;
  /** The server of actect.yaml that runs under it, or the file to which it was written. */
  readonly server?: string;
  readonly file?: string;
}

export async function statusOf(home: Home): Promise<Status> {
  home.assertExists();
  const now = systemClock();
  const faults = new Set<string>();
  /** One damaged part must not hide the others. */
  async function attempt<Value>(read: () => Value | Promise<Value>): Promise<Value | undefined> {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof ActectError)) throw error;
      faults.add(describeError(error));
      return undefined;
    }
  }

  const snapshot = await attempt(() => readSnapshot(home));
  const applied = snapshot?.servers ?? [];
  const state = await attempt(async () => {
    await readTrust(home);
    const [known, lapses] = [await knownMandates(home), await lapsesOf(home, applied)];
    return { known, lapses, restrictions: await restrictionsIn(home), calls: await pendingCalls(home) };
  });
  const { known = [], restrictions = { marks: [] }, calls = [] } = state ?? {};
  const renewed = new Set(known.flatMap(({ chain }) => identitiesEndedWith(chain[0].claims).slice(1)));
  const isRenewed = ({ chain }: KnownMandate) => renewed.has(identityOf(chain[0].claims));
  const live = known.filter(({ status }) => status === 'live');

  const problems = overseeingProblems(home, restrictions, calls.length);
  for (const server of applied) {
    problems.push(...mandateProblems(home, server, state?.lapses, now));
    problems.push(...((await attempt(() => definitionProblems(home, server))) ?? []));
  }
  for (const path of loginPaths(home))
    problems.push(...((await attempt(() => loginProblems(home, path, applied))) ?? []));
  problems.push(
    ...live.filter((mandate) => !isRenewed(mandate)).flatMap((mandate) => fileProblems(home, mandate, now)),
  );
  if (snapshot && state) problems.push(...((await attempt(() => configProblems(home, snapshot))) ?? []));
  const witnessing = hasWitnesses(home) ? await attempt(() => witnessStatus(home)) : undefined;
  problems.push(...(witnessing?.problems ?? []));

  return {
    home: home.path,
    healthy: faults.size === 0,
    servers: applied.map(({ name, settings: { mode, keepRequests }, mandate }) => {
      const { aud, jti, exp } = chainOf({ mandate })[0].claims;
      const standing = state ? (state.lapses.get(mandate) ?? 'live') : 'unknown';
      return { name, mode, keepRequests, audience: aud as string, mandate: jti, standing, expires: exp };
    }),
    mandates: live.map((mandate) => mandateStatus(mandate, isRenewed(mandate))),
    pending: calls.map(({ id, subject, audience, action, requestedAt }) => ({
      id,
      subject,
      audience,
      tool: toolName(action) ?? action,
      requestedAt,
    })),
    ...restrictions,
    witnesses: witnessing?.witnesses ?? [],
    problems: [...[...faults].map((message) => damage(home, message)), ...problems],
  };
}

function mandateStatus({ chain: [mandate], server, file }: KnownMandate, renewed: boolean): MandateStatus {
  const { jti: id, sub: subject, exp: expires, iss: issuer, task } = mandate.claims;
  return {
    id,
    subject,
    expires,
    issuer,
    audiences: audiencesOf(mandate),
    purpose: task.purpose,
    renewed,
    server,
    file,
  };
}

function damage(home: Home, message: string): Problem {
  const remedy = `guards may refuse calls until this is mended; "${home.command('verify')}" checks the whole ledger`;
  return { code: 'home_damaged', message, remedy };
}

function overseeingProblems(home: Home, { pause }: Restrictions, waiting: number): Problem[] {
  const problems: Problem[] = [];
  if (pause) {
    const message = `${pause.by} paused this home at ${formatTime(pause.since)}, so every call is refused`;
    problems.push({ code: 'paused', message, remedy: `run "${home.command('resume')}"` });
  }
  if (waiting > 0) {
    const remedy = `read them with "${home.command('pending')}", and answer with "approve" or "deny"`;
    problems.push({
      code: 'calls_waiting',
      message: `${counted(waiting, 'call')} waiting for approval`,
      remedy,
    });
  }
  return problems;
}

function fileProblems(home: Home, { chain: [{ claims }], file }: KnownMandate, now: number): Problem[] {
  if (file === undefined || !expiresSoon(claims, now)) return [];
  const message = `the mandate in ${file} expires in ${formatDuration(claims.exp - now)}`;
  return [{ code: 'mandate_expiring', message, remedy: `run "${home.command('renew', file)}"` }];
}
