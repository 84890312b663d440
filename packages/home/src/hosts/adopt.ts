// Puts a guard in front of each server of a host. The entries keep the servers' commands and secrets, and
// actect.yaml gets only their names, and a URL that holds no secret.
import { isDeepStrictEqual } from 'node:util';
import { isLoopback } from '@actect/core/internal';
import { type ApplyOptions, applyConfig } from '../config/apply.js';
import { withServer } from '../config/edit.js';
import { DEFAULT_TTL } from '../config/file.js';
import { lapsesOf } from '../config/lapses.js';
import { type AppliedServer, readSnapshot } from '../config/snapshot.js';
import { CliError } from '../errors.js';
import type { Home } from '../home.js';
import { initHome } from '../init.js';
import { isPlainUrl } from '../remote/urls.js';
import { digestOf, writeAdoption } from './adoptions.js';
import { applyEdits, type Edit, replaceWord, wrap } from './edits.js';
import { assertWritable, entriesOf, hostFiles, readHostFile, writeHostFile } from './host-file.js';
import { HOSTS, type HostName } from './hosts.js';
import { guardWords, type Launcher } from './launch.js';
import { wrapRemote } from './remote-entries.js';
import { guardSteps, type Survey, type SurveyedFile, survey } from './survey.js';
import type { Tree } from './syntax.js';
import { withoutGuards } from './undo.js';

/** How an adopted server starts out: nothing is refused, and a week's requests are there to learn from. */
export const OBSERVING = { mode: 'observe', keep_requests: '7d' } as const;

interface AdoptOptions {
  readonly launcher: Launcher;
  readonly file?: string;
  /** Is shown every entry, also when there is nothing to change. */
  show(found: Survey): void;
  confirm(): boolean | Promise<boolean>;
  /** Is asked as well if an entry's server takes anything from what was written in actect.yaml by hand. */
  readonly confirmListed: ApplyOptions['confirm'];
}

export async function adoptHost(
  home: Home,
  host: HostName,
  options: AdoptOptions,
): Promise<'adopted' | 'unchanged' | 'declined'> {
  const found = await survey(home, host, hostFiles(host, options.file), options.launcher);
  const changing = found.files.filter((file) => isChanging(file, found));
  for (const { path } of changing) assertWritable(path);
  options.show(found);
  await noteLapses(home, found);
  if (changing.length === 0) return 'unchanged';
  if (!(await options.confirm())) return 'declined';

  // The hosts' files come last, so that no entry ever names a server that cannot start.
  if (!home.exists) await initHome(home);
  if (found.unsigned.length > 0 && !(await signServers(home, found, options))) return 'declined';
  for (const file of changing) rewrite(home, host, file, options.launcher);
  return 'adopted';
}

function isChanging({ steps }: SurveyedFile, { unsigned }: Survey): boolean {
  return guardSteps(steps).some(({ action, server }) => action !== 'keep' || unsigned.includes(server));
}

/** Only `apply` and `renew` allow again what has expired or was revoked. */
async function noteLapses(home: Home, { files }: Survey): Promise<void> {
  const names = new Set(files.flatMap(({ steps }) => guardSteps(steps).map(({ server }) => server)));
  const applied = (await readSnapshot(home)).servers.filter(({ name }) => names.has(name));
  for (const [name, lapse] of applied.length > 0 ? await lapsesOf(home, applied) : [])
    home.notes.note(
      `the mandate of ${name} is ${lapse}, so its calls are refused until "${home.command('apply')}"`,
    );
}

function signServers(
  home: Home,
  { configText, unsigned, unlisted, files }: Survey,
  { confirmListed }: AdoptOptions,
) {
  const urls = new Map(
    files.flatMap(({ steps }) => guardSteps(steps).map(({ server, entry }) => [server, entry.url])),
  );
  return applyConfig(home, {
    only: unsigned,
    edit(text) {
      if (text !== configText) throw changedMeanwhile(home.configPath);
      return unlisted.reduce(
        (edited, name) => withServer(edited, name, { ...placeOf(urls.get(name)), ...OBSERVING }),
        text,
      );
    },
    confirm(plan) {
      const changes = plan.changes.filter(
        ({ name, after }) => !unlisted.includes(name) || (after && inherits(after)),
      );
      return changes.length === 0 || confirmListed({ ...plan, changes });
    },
  });
}

/** A URL that may hold a secret stays in the host's entry alone. */
function placeOf(url: string | undefined): { url?: string; files?: 'remote' } {
  if (url === undefined) return {};
  if (isPlainUrl(url)) return { url };
  return URL.canParse(url) && isLoopback(new URL(url).hostname) ? {} : { files: 'remote' };
}

/** The members at the top of actect.yaml hold for a new server too, and may be edits that nobody has agreed to. */
function inherits({
  ttl,
  settings: { mode: _mode, keepRequests: _kept, protect: _protected, url: _url, files: _files, ...inherited },
}: AppliedServer): boolean {
  return ttl !== DEFAULT_TTL || Object.keys(inherited).length > 0;
}

function rewrite(
  home: Home,
  host: HostName,
  { path, earlier, steps }: SurveyedFile,
  launcher: Launcher,
): void {
  // A running host may have saved the file while we waited for the answer. Claude Code does so all the time.
  const text = readHostFile(path);
  const entries = new Map(entriesOf(HOSTS[host], path, text).map((entry) => [entry.id, entry]));
  const [node, script] = launcher;
  const edits = guardSteps(steps).flatMap(({ action, entry: shown, server }): Edit[] => {
    const entry = entries.get(shown.id);
    if (entry?.kind === 'remote' && shown.kind === 'remote' && entry.url === shown.url)
      return wrapRemote(text, entry.members, node, guardWords(home, launcher, ['--server', server], []));
    if (entry?.kind !== 'command' || shown.kind !== 'command' || !isDeepStrictEqual(entry.words, shown.words))
      throw changedMeanwhile(path);
    const { words } = entry;
    if (action === 'wrap')
      return wrap(text, entry, node, guardWords(home, launcher, ['--server', server], words));
    if (action === 'keep') return [];
    return [replaceWord(entry.command, node), replaceWord(entry.args?.items?.[0] as Tree, script)];
  });
  const adopted = applyEdits(text, edits);
  const names = guardSteps(steps).map(({ entry, server }) => [entry.id, server]);
  const adoption = { ...earlier, host, path, servers: { ...earlier?.servers, ...Object.fromEntries(names) } };
  writeAdoption(home, { ...adoption, written: digestOf(adopted) }, withoutGuards(home, adoption, text).text);
  writeHostFile(path, adopted);
}

function changedMeanwhile(path: string): CliError {
  return new CliError('CLI_FILE_UNWRITABLE', `${path} has changed since it was read; run the command again`);
}
