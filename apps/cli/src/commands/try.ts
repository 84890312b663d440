import { type JsonValue, parseJson } from '@actect/core';
import { isJsonObject, quote } from '@actect/core/internal';
import { readConfig } from '@actect/home/internal/config/file';
import { CliError, messageOf, usageError } from '@actect/home/internal/errors';
import type { Home } from '@actect/home/internal/home';
import { keptCalls, nothingKept } from '@actect/home/internal/learn/kept-calls';
import { Trial, type TrialVerdict } from '@actect/home/internal/learn/trial';
import { readPolicyFile } from '@actect/home/internal/policy/file';
import type { Policy } from '@actect/home/internal/policy/policy';
import { counted, formatTime } from '@actect/home/internal/text';
import { type Call, toolAction, toolName } from '@actect/mcp-bind';
import { EXIT } from '../exit-codes.js';
import { print, printJson } from '../output.js';

interface TryFlags {
  readonly policy?: string;
  readonly server?: string;
  readonly aud?: string[];
  readonly json?: boolean;
}

/** The calls that would be stopped for one reason. */
interface Stop extends TrialVerdict {
  readonly action: string;
  readonly tool?: string;
  calls: number;
  /** How many of them did not run at the time either. */
  stoppedThen: number;
  /** The time of the first, if they are kept calls. */
  readonly first?: number;
}

/** A reason may quote an argument's name, which the caller chose. The counts go on past this. */
const MAX_STOPS = 200;

class Tally {
  readonly counts = { allowed: 0, pending: 0, refused: 0 };
  readonly stops = new Map<string, Stop>();

  get calls(): number {
    return this.counts.allowed + this.counts.pending + this.counts.refused;
  }

  add({ action }: Call, found: TrialVerdict, ran = true, first?: number): void {
    this.counts[found.verdict]++;
    if (found.verdict === 'allowed') return;
    // The reason for a rate or a total has a figure that changes from call to call.
    const key = JSON.stringify([
      action,
      found.code,
      found.code?.startsWith('ACT_') ? found.reason : found.rule,
    ]);
    const stop = this.stops.get(key) ?? {
      action,
      tool: toolName(action),
      ...found,
      calls: 0,
      stoppedThen: 0,
      first,
    };
    stop.calls++;
    if (!ran) stop.stoppedThen++;
    if (this.stops.size < MAX_STOPS) this.stops.set(key, stop);
  }
}

export async function tryPolicy(home: Home, flags: TryFlags, tool?: string, json = '{}'): Promise<number> {
  const policy = await policyToTry(home, flags);
  const trial = await Trial.of(policy);
  const tally = new Tally();
  if (tool === undefined) {
    const servers = flags.aud ?? policy.aud;
    for await (const { call, ...kept } of keptCalls(home, servers)) {
      const found = trial.decide(call, kept);
      // Connecting and listing would swell the count, and matter only if they are stopped.
      if (found.verdict !== 'allowed' || !kept.plumbing) tally.add(call, found, kept.ran, kept.decision.time);
    }
    if (tally.calls === 0) throw nothingKept('request of a call', servers);
  } else {
    const call = callOf(tool, json);
    tally.add(call, trial.decide(call));
  }

  const stops = [...tally.stops.values()];
  if (flags.json) printJson({ calls: tally.calls, ...tally.counts, stops });
  else if (tool === undefined) print(...stops.flatMap(describeKept), ...summaryOf(tally));
  else print(stops[0] ? `${headingOf(stops[0])}: ${reasonOf(stops[0])}` : `${tool} would run`);
  return tally.counts.refused > 0 ? EXIT.refused : EXIT.success;
}

async function policyToTry(home: Home, { policy, server: name }: TryFlags): Promise<Policy> {
  if (policy !== undefined) return readPolicyFile(policy);
  if (name === undefined)
    throw usageError('name the policy with --policy FILE, or a server of actect.yaml with --server NAME');
  const { servers } = await readConfig(home);
  const server = servers.find((candidate) => candidate.name === name);
  if (server) return { ...server.policy, aud: [name] };
  const names = servers.map((other) => quote(other.name)).join(', ') || 'none';
  throw new CliError(
    'CLI_NAME_UNKNOWN',
    `${home.configPath} has no server named ${quote(name)}; it has ${names}`,
  );
}

function callOf(tool: string, json: string): Call {
  const advice = `write them as one JSON object in quotes, as in '{"path": "/srv/docs"}'`;
  let args: JsonValue;
  try {
    args = parseJson(json);
  } catch (error) {
    throw usageError(`cannot read the arguments: ${messageOf(error)}; ${advice}`);
  }
  if (!isJsonObject(args)) throw usageError(`the arguments are no object; ${advice}`);
  return { action: toolAction(tool), arguments: args, inputActions: [] };
}

const headingOf = ({ tool, action, verdict }: Stop) =>
  `${tool ?? action} would ${verdict === 'refused' ? 'be refused' : 'wait for approval'}`;

const reasonOf = ({ reason, code }: Stop) => `${reason} (${code})`;

function describeKept(stop: Stop): string[] {
  const then = stop.stoppedThen > 0 ? `; ${stop.stoppedThen} did not run then either` : '';
  return [
    `${headingOf(stop)} in ${counted(stop.calls, 'call')}, first at ${formatTime(stop.first as number)}${then}`,
    `  ${reasonOf(stop)}`,
  ];
}

function summaryOf({ calls, counts: { allowed, pending, refused }, stops }: Tally): string[] {
  return [
    ...(stops.size === MAX_STOPS ? [`Only the first ${MAX_STOPS} reasons are shown.`] : []),
    `Of ${counted(calls, 'kept call')}, ${allowed} would run, ${pending} would wait for approval and ${refused} would be refused.`,
    'Budgets, totals and marks were counted in order, as if under one mandate. Links in paths were not followed.',
  ];
}
