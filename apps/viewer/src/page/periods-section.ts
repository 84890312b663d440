// A long run at a glance: its calls counted by period. Each figure lists its calls in the timeline.
import { type Child, html, link, note, section, table } from './dom.js';
import { CALL_GROUPS, type Call } from './item.js';
import { spanOf } from './period.js';
import type { Actions, Story } from './story.js';
import { count, number, when } from './words.js';

/** Fewer calls are quicker to read in the timeline. */
const MIN_CALLS = 200;
const [HOUR, DAY] = [3600, 86_400];
/** Each serves for a run up to this long. `length` is that of its name, in a time as the page shows it. */
const UNITS = [
  { unit: 'minute', length: 16, maxSeconds: HOUR / 2 },
  { unit: 'hour', length: 13, maxSeconds: 36 * HOUR },
  { unit: 'day', length: 10, maxSeconds: 45 * DAY },
  { unit: 'month', length: 7, maxSeconds: 1100 * DAY },
];
const YEAR = { unit: 'year', length: 4 };

export function periodsSection({ work, calls }: Story, actions: Actions): Child {
  const brief = calls.filter((call) => call.brief).length;
  if (work.length < MIN_CALLS) return undefined;
  const seconds = (work.at(-1) as Call).time - (work[0] as Call).time;
  const { unit, length } = UNITS.find(({ maxSeconds }) => seconds <= maxSeconds) ?? YEAR;
  const columns = Object.entries(CALL_GROUPS).filter(([, belongs]) => work.some(belongs));
  const rows = [...byPeriod(work, length)].map(([name, inPeriod]) => {
    const period = unit === 'hour' ? `${name}:00` : name;
    const cells = columns.map(([label, belongs]) => {
      const found = inPeriod.filter(belongs);
      const list = () => actions.list(`${label} in the ${unit} ${period}`, found);
      return html('td', { 'data-label': label }, found.length > 0 ? link(list, number(found.length)) : '0');
    });
    return html('tr', {}, html('th', { scope: 'row' }, period), cells);
  });
  return section(
    'periods',
    `Calls by ${unit}`,
    note(
      'Select a figure to list its calls. ',
      brief > 0 &&
        `Every call was checked and is listed. To keep this file small, the signed tokens and the arguments of ${count(brief, 'call')} were left out of it.`,
    ),
    table(
      { class: 'stacking' },
      ['Period (UTC)', ...columns.map(([label]) => label)],
      html('tbody', {}, rows),
    ),
  );
}

/** The calls are in order of time, so only the first of each period needs its date worked out. */
function byPeriod(calls: readonly Call[], nameLength: number): Map<string, Call[]> {
  const periods = new Map<string, Call[]>();
  let [current, end]: [Call[], number] = [[], Number.NEGATIVE_INFINITY];
  for (const call of calls) {
    if (call.time >= end) {
      const name = when(call.time).slice(0, nameLength);
      [current, end] = [periods.get(name) ?? [], spanOf(name)?.end ?? call.time];
      periods.set(name, current);
    }
    current.push(call);
  }
  return periods;
}
