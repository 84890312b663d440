// What stands between the servers of actect.yaml and their working as the file says.
import { existsSync } from 'node:fs';
import { quote } from '@actect/core/internal';
import { readConfig } from '../config/file.js';
import type { Lapse } from '../config/lapses.js';
import { pinsIn } from '../config/pinning.js';
import { planApply } from '../config/plan.js';
import { type AppliedServer, chainOf, type Snapshot, subjectOf } from '../config/snapshot.js';
import { lastSeen } from '../definitions.js';
import { formatDuration } from '../durations.js';
import { codeOf, messageOf } from '../errors.js';
import { expiresSoon } from '../expiry.js';
import type { Home } from '../home.js';
import { pinChanges } from '../pin-changes.js';
import { withPins } from '../pins.js';
import { counted, formatTime } from '../text.js';
import type { Problem } from './problem.js';

/** The mandates of a server's other agents mostly end with its own, so they are named only while that one is sound. */
export function mandateProblems(
  home: Home,
  { name, mandate, agentMandates = [] }: AppliedServer,
  lapses: ReadonlyMap<string, Lapse> | undefined,
  now: number,
): Problem[] {
  const check = (token: string, whose: string) =>
    problemsOfMandate(home, { server: name, mandate: token, whose, lapse: lapses?.get(token) }, now);
  const own = check(mandate, quote(name));
  return own.length > 0
    ? own
    : agentMandates.flatMap((token) => check(token, `${subjectOf(token)} at ${quote(name)}`));
}

function problemsOfMandate(
  home: Home,
  { server, mandate, whose, lapse }: { server: string; mandate: string; whose: string; lapse?: Lapse },
  now: number,
): Problem[] {
  const { claims } = chainOf({ mandate })[0];
  const problem = (code: Problem['code'], fault: string, remedy: string) => [
    { code, server, message: `the mandate of ${whose} ${fault}`, remedy },
  ];
  const apply = `run "${home.command('apply')}" to sign a new one`;
  const renew = `run "${home.command('renew', '--all')}"`;
  const refused = 'so every call is refused';
  if (lapse === 'revoked') return problem('mandate_revoked', `is revoked, ${refused}`, apply);
  if (lapse === 'unverifiable')
    return problem(
      'mandate_unverifiable',
      `was signed by a key that is no longer trusted, ${refused}`,
      apply,
    );
  if (lapse) return problem('mandate_expired', `expired at ${formatTime(claims.exp)}, ${refused}`, renew);
  return expiresSoon(claims, now)
    ? problem('mandate_expiring', `expires in ${formatDuration(claims.exp - now)}`, renew)
    : [];
}

export function definitionProblems(home: Home, server: AppliedServer): Problem[] {
  const { name, settings } = server;
  const { aud, cap } = chainOf(server)[0].claims;
  const seen = lastSeen(home, aud as string);
  const problems = pinChanges(cap, seen).map(
    ({ summary, seen: digests }): Problem => ({
      code: 'definition_changed',
      server: name,
      message: `at ${quote(name)}: ${summary}`,
      remedy:
        digests.length === 1
          ? `run "${home.command('apply')}" at a terminal, to see the difference and decide`
          : 'mend the server, or take the tool out of its policy',
    }),
  );
  const unpinned = pinsIn(withPins(cap, seen.latest).capabilities).size - pinsIn(cap).size;
  if (unpinned === 0 || settings.pin === false || settings.mode === 'observe') return problems;
  const message = `${quote(name)} has ${counted(unpinned, 'definition')} that its mandate does not pin yet, and could change unnoticed`;
  const remedy = `run "${home.command('renew', '--server', name)}", which also starts its budgets afresh`;
  return [...problems, { code: 'definition_unpinned', server: name, message, remedy }];
}

export async function configProblems(home: Home, snapshot: Snapshot): Promise<Problem[]> {
  const apply = `run "${home.command('apply')}"`;
  if (snapshot.unfinished) {
    const message = 'a change runs, but the mandates that it replaces may not be revoked yet';
    return [{ code: 'apply_unfinished', message, remedy: apply }];
  }
  if (snapshot.servers.length === 0 && !existsSync(home.configPath)) return [];
  try {
    const { changes, segmentSize } = await planApply(home, await readConfig(home), snapshot);
    const message = 'actect.yaml has a change to "segment_size" that is not applied';
    const problems: Problem[] = changes
      .filter(({ isEdited }) => isEdited)
      .map(({ name }) => ({
        code: 'config_unapplied',
        server: name,
        message: `actect.yaml has a change to ${quote(name)} that is not applied`,
        remedy: apply,
      }));
    return segmentSize ? [...problems, { code: 'config_unapplied', message, remedy: apply }] : problems;
  } catch (error) {
    // A home whose issuer keeps the key elsewhere cannot work out what would be signed.
    if (codeOf(error) === 'CLI_KEY_MISSING') return [];
    if (!/^CLI_FILE_/.test(codeOf(error) ?? '')) throw error;
    const remedy = `mend the file, and ${apply}; until then the guards run what was applied last`;
    return [{ code: 'config_unusable', message: messageOf(error), remedy }];
  }
}
