// Decides what `adopt` does with each entry of a host's files, and changes nothing.
import { isDeepStrictEqual } from 'node:util';
import { configTextOrNew } from '../config/edit.js';
import { readConfig } from '../config/file.js';
import { readSnapshot } from '../config/snapshot.js';
import type { Home } from '../home.js';
import { type Adoption, readAdoptions } from './adoptions.js';
import { type CommandEntry, type Entry, entriesOf, type RemoteEntry, readHostFile } from './host-file.js';
import { HOSTS, type HostName } from './hosts.js';
import { type GuardedLaunch, type Launcher, readLaunch } from './launch.js';

export interface GuardStep {
  /** `relaunch` is for an adopted entry that starts another installation of Node or of `actect`, as after an upgrade. */
  readonly action: 'wrap' | 'relaunch' | 'keep';
  readonly entry: CommandEntry | RemoteEntry;
  /** Its name in actect.yaml. */
  readonly server: string;
}

export type Step = GuardStep | { readonly action: 'leave'; readonly entry: Entry; readonly reason: string };

export interface SurveyedFile {
  readonly path: string;
  readonly earlier: Adoption | undefined;
  readonly steps: readonly Step[];
}

export interface Survey {
  readonly files: readonly SurveyedFile[];
  /** The text of actect.yaml from which the names were chosen. */
  readonly configText: string;
  /** The entries' servers that have no mandate yet, and those of them that actect.yaml does not list either. */
  readonly unsigned: readonly string[];
  readonly unlisted: readonly string[];
}

export async function survey(
  home: Home,
  host: HostName,
  paths: readonly string[],
  launcher: Launcher,
): Promise<Survey> {
  const configText = configTextOrNew(home);
  const [listed, applied] = [
    (await readConfig(home, configText)).servers,
    (await readSnapshot(home)).servers,
  ];
  const adoptions = await readAdoptions(home);
  const commands = new Map(
    [...applied, ...listed].map(({ name, settings }) => [name, settings.url ?? settings.command]),
  );
  const read = paths.map((path) => ({ path, entries: entriesOf(HOSTS[host], path, readHostFile(path)) }));
  const inUse = new Set(
    read.flatMap(({ entries }) => entries.flatMap((entry) => launchOf(entry)?.server ?? [])),
  );
  const taken = new Set([...inUse, ...adoptions.flatMap(({ servers }) => Object.values(servers))]);

  /** Two entries never share a server, since one policy seldom fits both. A server written by hand may be taken up. */
  function newName(entry: GuardStep['entry']): string {
    const { name } = entry;
    const own =
      entry.kind === 'command' ? entry.words : URL.canParse(entry.url) ? new URL(entry.url).href : entry.url;
    // A host would expand "$" and "~", and the command would take a leading hyphen for an option.
    const plain = name.replace(/[$\p{Cc}]/gu, '_').replace(/^[-~\s]+/, '') || 'server';
    let free = plain;
    const isOther = () =>
      commands.has(free) && (free !== plain || !isDeepStrictEqual(commands.get(free) ?? own, own));
    for (let count = 1; taken.has(free) || isOther(); count++)
      free = `${plain}-${host}${count > 1 ? `-${count}` : ''}`;
    taken.add(free);
    return free;
  }

  function stepFor(entry: Entry, earlier: Adoption | undefined): Step {
    if (entry.kind === 'unusable') return { action: 'leave', entry, reason: entry.reason };
    const launch = launchOf(entry);
    const former = earlier?.servers[entry.id];
    if (!launch || entry.kind === 'remote')
      return { action: 'wrap', entry, server: former && !inUse.has(former) ? former : newName(entry) };
    const { server } = launch;
    const isOurs =
      server !== undefined &&
      launch.home === home.path &&
      (launch.program ?? entry.url) !== undefined &&
      // A home that was deleted and made anew knows nothing of its earlier entries.
      (Object.values(earlier?.servers ?? {}).includes(server) || !commands.has(server));
    // To observe a server that already has a mandate would loosen it.
    if (!isOurs) return { action: 'leave', entry, reason: 'it already runs through actect' };
    const isStale = launch.script === 1 && !isDeepStrictEqual(entry.words.slice(0, 2), launcher);
    return { action: isStale ? 'relaunch' : 'keep', entry, server };
  }

  const files = read.map(({ path, entries }) => {
    const earlier = adoptions.find((adoption) => adoption.path === path);
    return { path, earlier, steps: entries.map((entry) => stepFor(entry, earlier)) };
  });
  const servers = new Set(files.flatMap(({ steps }) => guardSteps(steps).map(({ server }) => server)));
  for (const { name } of applied) servers.delete(name);
  const unsigned = [...servers];
  return { files, configText, unsigned, unlisted: unsigned.filter((name) => !commands.has(name)) };
}

export function guardSteps(steps: readonly Step[]): GuardStep[] {
  return steps.filter((step) => step.action !== 'leave');
}

function launchOf(entry: Entry): GuardedLaunch | undefined {
  return entry.kind === 'command' ? readLaunch(entry.words) : undefined;
}
