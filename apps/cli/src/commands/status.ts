import { formatDuration } from '@actect/home/internal/durations';
import type { Home } from '@actect/home/internal/home';
import { type Status, statusOf } from '@actect/home/internal/status/status';
import { counted, formatTime } from '@actect/home/internal/text';
import { EXIT } from '../exit-codes.js';
import { columns, print, printJson } from '../output.js';

export async function status(home: Home, { json }: { json?: boolean }): Promise<number> {
  const found = await statusOf(home);
  if (json) printJson(found);
  else print(...describe(home, found));
  return found.healthy ? EXIT.success : EXIT.refused;
}

const until = (time: number) => `${formatTime(time)} (in ${formatDuration(time - Date.now() / 1000)})`;

function describeWitness({ name, lag, size, time }: Status['witnesses'][number]): string[] {
  if (size === undefined || time === undefined)
    return [name, `${counted(lag, 'event')} behind`, 'has cosigned nothing'];
  const age = formatDuration(Math.max(0, Date.now() / 1000 - time));
  return [
    name,
    lag > 0 ? `${counted(lag, 'event')} behind` : 'up to date',
    `cosigned ${counted(size, 'event')} at ${formatTime(time)} (${age} ago)`,
  ];
}

function describe(
  home: Home,
  { healthy, servers, mandates, pending, marks, pause, witnesses, problems }: Status,
): string[] {
  const section = (title: string, rows: string[][], none = 'none') =>
    rows.length > 0
      ? [`${title}:`, ...columns(rows).map((line) => `  ${line}`)]
      : [`${title}: ${healthy ? none : 'not known'}`];
  return [
    `Home: ${home.path}${pause ? ' (PAUSED)' : ''}`,
    ...section(
      'Servers',
      servers.map(({ name, mode, standing, expires, keepRequests }) => [
        name,
        mode,
        standing === 'live' ? `until ${until(expires)}` : `mandate ${standing}`,
        keepRequests ? `keeps requests for ${formatDuration(keepRequests)}` : '',
      ]),
      `none; "${home.command('adopt', 'HOST')}" lists a host's`,
    ),
    ...section(
      'Live mandates',
      mandates.map(({ id, subject, audiences, expires, renewed, file }) => [
        id,
        `${subject} at ${audiences.join(' and ')}`,
        `until ${until(expires)}`,
        renewed ? 'since renewed' : (file ?? ''),
      ]),
    ),
    ...section(
      'Waiting calls',
      pending.map(({ id, subject, audience, tool }) => [id, `${subject} asks ${audience} for ${tool}`]),
    ),
    ...section(
      'Marks',
      marks.map((mark) => [
        mark.name,
        `on ${mark.subject}`,
        `set at ${mark.audience}`,
        `until ${until(mark.until)}`,
      ]),
    ),
    '  Marks follow calls, not data, and a server that is only observed sets none.',
    ...(witnesses.length > 0 ? section('Witnesses', witnesses.map(describeWitness)) : []),
    problems.length > 0 ? 'Needs attention:' : 'Nothing needs attention.',
    ...problems.flatMap(({ message, remedy }) => [`  - ${message}`, `    ${remedy}`]),
  ];
}
