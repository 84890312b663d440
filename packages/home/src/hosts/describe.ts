// What `adopt` and its undoing would change, in plain words. No line shows an entry's command, which may hold a secret.
import { sep } from 'node:path';
import type { Home } from '../home.js';
import { shellWord } from '../text.js';
import { OBSERVING } from './adopt.js';
import { backupPath } from './adoptions.js';
import type { Entry } from './host-file.js';
import { HOSTS, type Host, type HostName, thisMachine } from './hosts.js';
import { guardSteps, type Step, type Survey, type SurveyedFile } from './survey.js';
import type { Restoration } from './undo.js';

export function describeSurvey(home: Home, host: HostName, { files, unlisted }: Survey): string[] {
  const lines = files.flatMap((file) => describeFile(home, HOSTS[host], file));
  const isRemote = ({ action, entry }: Step) => action === 'wrap' && entry.kind === 'remote';
  if (files.some(({ steps }) => steps.some(isRemote)))
    lines.push(
      `The host's own logins to remote servers do not carry over. For each that uses OAuth, run "${home.command('login', 'NAME')}".`,
    );
  if (unlisted.length === 0) return lines;
  return [
    ...lines,
    `${home.configPath}${home.exists ? '' : ', in a new home'}`,
    ...unlisted.map((name) => `  + ${name}: observe mode, which records each call and lets it through`),
    `Observed requests are kept for ${OBSERVING.keep_requests}, to learn a policy from. They may hold secrets; "${home.command('erase', '--all')}" deletes them.`,
  ];
}

function describeFile(home: Home, host: Host, { path, steps }: SurveyedFile): string[] {
  const lines = steps.length > 0 ? steps.map(describeStep) : ['It lists no servers.'];
  if (guardSteps(steps).some(({ action }) => action === 'wrap')) {
    lines.push(`It gets a backup that only you can read: ${backupPath(home, path)}`);
    if (
      host.projectFile &&
      path.endsWith(`/${host.projectFile}`.replaceAll('/', sep)) &&
      !host.userFiles(thisMachine()).includes(path)
    )
      lines.push(
        "This is a project's file. The new entries have this machine's paths, so do not commit them.",
      );
  }
  return [path, ...lines.map((line) => `  ${line}`)];
}

function describeStep(step: Step): string {
  const name = nameOf(step.entry);
  if (step.action === 'leave') return `  ${name}: left alone, since ${step.reason}`;
  if (step.action === 'keep') return `  ${name}: adopted already`;
  if (step.action === 'relaunch') return `~ ${name}: starts this installation of actect from now on`;
  if (step.entry.kind === 'remote')
    return `~ ${name}: "actect guard --server ${shellWord(step.server)}" calls its URL in the host's place`;
  return `~ ${name}: "actect guard --server ${shellWord(step.server)}" goes in front of its command`;
}

export function describeRestorations(restorations: readonly Restoration[]): string[] {
  return restorations.flatMap(({ path, isExact, entries }) => [
    path,
    ...entries.map((entry) => `  ~ ${nameOf(entry)}: runs with no guard again`),
    isExact ? '  It gets back the bytes that it had.' : '  It was edited meanwhile, and those edits stay.',
  ]);
}

function nameOf({ name, project }: Entry): string {
  return project === undefined ? name : `${name} (in ${project})`;
}
