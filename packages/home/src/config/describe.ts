// What `apply` would change, in plain words.
import { digest } from '@actect/core';
import { formatDuration } from '../durations.js';
import { describeGrant } from '../policy/describe.js';
import { isPlainUrl, showUrl } from '../remote/urls.js';
import { shellWord } from '../text.js';
import { APPROVAL_PHRASES } from './approvals.js';
import type { Plan, ServerChange } from './plan.js';
import { type AppliedServer, chainOf, needsRestart, type ServerSettings, subjectOf } from './snapshot.js';

const REASONS: Record<NonNullable<ServerChange['reason']>, string> = {
  policy: 'its policy has changed',
  ttl: 'its "ttl" has changed',
  pins: 'its pins change, which hold the server to the tool definitions that were seen',
  revoked: 'its mandate was revoked, and this allows it again',
  expired: 'its mandate has expired',
  unverifiable: 'the key that signed its mandate is no longer trusted',
};

const PHRASES: { [Name in keyof ServerSettings]-?: (value: NonNullable<ServerSettings[Name]>) => string } = {
  mode: (mode) =>
    mode === 'observe'
      ? 'observe: record every call, also let through those outside the policy'
      : 'enforce the policy',
  command: (command) => `run ${command.map(shellWord).join(' ')}`,
  // The digest shows that a part has changed which is kept a secret.
  url: (url) =>
    `call ${showUrl(new URL(url))}${isPlainUrl(url) ? '' : ` (URL digest ${digest(url).slice(0, 8)})`}`,
  headerFile: (path) => `send it the header fields in ${path}`,
  headerCommand: (line) => `send it the header fields that this prints: ${line}`,
  pin: () => "let the server change its tools' definitions",
  keepRequests: (seconds) => `keep requests for ${formatDuration(seconds)}; they may hold secrets`,
  protect: (paths) => `keep out of reach: ${paths.join(', ')}`,
  files: (where) =>
    where === 'remote'
      ? 'take its files to be elsewhere, so resolve no links and protect no paths'
      : 'resolve links on this machine',
  callTimeout: (seconds) => `give up on a call after ${formatDuration(seconds)}`,
  junkTimeout: (seconds) => `give up on a call ${formatDuration(seconds)} after output that is not MCP`,
  maxMessageBytes: (bytes) => `take messages of up to ${bytes} bytes`,
  ...APPROVAL_PHRASES,
};

/** A heading for each server that changes, and under it what goes (-) and what comes (+). */
export function describePlan({ changes, lapses, segmentSize }: Plan): string[] {
  const size = segmentSize?.after?.toLocaleString('en');
  const ledger = size
    ? `goes on in a new segment after about ${size} bytes`
    : 'no longer closes segments by itself';
  const servers = changes.flatMap((change) => [
    `${change.name}: ${heading(change)}`,
    ...[
      ...details(change),
      ...agentsAllowedAgain(change, lapses),
      ...change.warnings.map((warning) => `Warning: ${warning}`),
    ].map((line) => `  ${line}`),
  ]);
  return segmentSize ? [...servers, `The ledger ${ledger}.`] : servers;
}

function heading({ before, after, reason }: ServerChange): string {
  if (!after)
    return "removed; its mandate is revoked, its guards refuse every call, and a host's entry for it cannot start";
  if (!before) return 'added';
  if (!reason) return 'changed; it keeps its mandate and its budgets';
  return `${REASONS[reason]}; a new mandate, with fresh budgets, replaces the old one`;
}

function details({ before, after, reason }: ServerChange): string[] {
  if (!after) return [];
  const [old, next] = [before ? describeServer(before) : [], describeServer(after)];
  const lines = [
    ...old.filter((line) => !next.includes(line)).map((line) => `- ${line}`),
    ...next.filter((line) => !old.includes(line)).map((line) => `+ ${line}`),
  ];
  // The order of a tool's alternatives can change while every line stays.
  if (reason === 'policy' && lines.length === 0) lines.push(...next.map((line) => `  ${line}`));
  if (before && needsRestart(before.settings, after.settings))
    lines.push('A guard that a host has started keeps its server and limits until the host starts it again.');
  return lines;
}

function agentsAllowedAgain({ before, after }: ServerChange, lapses: Plan['lapses']): string[] {
  const staying = new Set(after?.agentMandates?.map(subjectOf));
  return (before?.agentMandates ?? []).flatMap((mandate) => {
    const [agent, lapse] = [subjectOf(mandate), lapses.get(mandate)];
    return lapse && staying.has(agent) ? `A new mandate for ${agent}: ${REASONS[lapse]}` : [];
  });
}

function describeServer(server: AppliedServer): string[] {
  const settings = Object.entries(PHRASES).flatMap(([name, phrase]) => {
    const value = server.settings[name as keyof ServerSettings];
    return value === undefined ? [] : phrase(value as never);
  });
  // The first line names the parties, which are the same for every server, and the last one has the expiry.
  const grant = describeGrant(chainOf(server)[0]).slice(1, -1);
  return [
    ...settings,
    ...(server.agentMandates ?? []).map((mandate) => `give ${subjectOf(mandate)} a mandate of its own`),
    ...grant.map((line) => line.replace(/^ +/, 'may ')).filter((line) => line !== 'Purpose: Not stated'),
    `Lasts: ${formatDuration(server.ttl)}`,
  ];
}
