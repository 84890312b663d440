import type { HomeView } from '@actect/home/internal/desk/views';
import { button, type Child, code, fill, html, note, party, section } from '@actect/viewer/page/dom';
import { number, sentence } from '@actect/viewer/page/words';
import { type Board, MAX_SHOWN } from '../api.js';
import { changeList } from './changes.js';
import { ask, followBoard, type Trouble } from './connection.js';
import { type Mandates, mandateTree } from './mandates.js';
import { markList } from './marks.js';
import { type Act, redrawing, say, toast } from './parts.js';
import { RecentSection } from './recent.js';
import { clockTime, keepTimesCurrent, relativeTime } from './time.js';
import { WaitingSection } from './waiting.js';

const TITLE = 'actect console';
const HEADLINES = { locked: 'Locked', disconnected: 'Disconnected', stale: 'Out of date' };

let waitingWanted = 20;
let board: Board | undefined;
let currentAt = 0;

const act: Act = async (request, done) => {
  const failure = await request.then(
    () => undefined,
    (error: Error) => error,
  );
  say(failure ? `That did not go through: ${failure.message}` : done, { isFailure: Boolean(failure) });
  refresh();
  return !failure;
};

const direct = (directive: 'pause' | 'resume') => ask(directive, { audience: board?.home?.audience });

const waiting = new WaitingSection(act, () => {
  waitingWanted = Math.min(2 * waitingWanted, MAX_SHOWN);
  refresh();
});
const recent = new RecentSection(() => refresh());

function drawnSection<Data>(id: string, title: string, draw: (data: Data, act: Act) => Child) {
  const body = html('div');
  return { element: section(id, title, body), show: redrawing<Data>(body, (data) => draw(data, act)) };
}

const mandates = drawnSection<Mandates>('mandates', 'Mandates', mandateTree);
const marks = drawnSection('marks', 'Marks', markList);
const changes = drawnSection('changes', 'Changed tools', changeList);

const banner = (tone: string, headline: string, text: Child, action?: Child) =>
  html('div', { class: `banner ${tone}` }, html('p', {}, html('strong', {}, `${headline}. `), text), action);

const troubleBanner = html('div', { role: 'alert', class: 'trouble' });
const showTrouble = redrawing(troubleBanner, (trouble: (Trouble & { since: number }) | undefined) => {
  if (!trouble) return undefined;
  const { kind, message, since } = trouble;
  return banner('fault', HEADLINES[kind], [
    sentence(message),
    since > 0 && ` What you see is from ${clockTime(since)}.`,
    kind === 'disconnected' && [
      ' If it has ended, run ',
      code('actect console'),
      ' again and open its new link.',
    ],
  ]);
});

const homeBanners = html('div', { role: 'status' });
const showBanners = redrawing(homeBanners, ({ pause, problems = [] }: Partial<HomeView>) => [
  pause &&
    banner(
      'stop',
      'Paused',
      ['Every call is refused. ', party(pause.by), ' paused ', relativeTime(pause.since), '.'],
      button(
        { 'data-key': 'resume' },
        () => act(direct('resume'), 'Resumed: calls run again under their mandates'),
        'Resume',
      ),
    ),
  problems.map((problem) => banner('warn', 'Part of this page is missing', sentence(problem))),
]);

const nav = html('nav', { 'aria-label': 'Sections' });
const showNav = redrawing(nav, (links: [id: string, label: string, count?: number][]) =>
  links.map(([id, label, count]) =>
    html('a', { href: `#${id}` }, label, Boolean(count) && [' ', html('b', {}, number(count as number))]),
  ),
);

async function openReport(): Promise<void> {
  const opening = ask('report', {}).then(({ path }) => open(path, '_blank', 'noopener'));
  await act(opening, 'The report opens in a new tab, once the ledger is verified');
}

const place = html('span', { class: 'note' });
const pauseButton = button(
  { class: 'stop' },
  () => act(direct('pause'), 'Paused: every call is refused'),
  'Pause all calls',
);
const controls = html(
  'div',
  { class: 'actions', hidden: true },
  button({}, openReport, 'Open a report'),
  pauseButton,
);
const notOperator = note(
  'You are no operator at this gateway, so you see only the calls that you may answer and the mandates that you issued.',
);
const sections = html(
  'div',
  { class: 'sections', hidden: true },
  waiting.element,
  html('div', { class: 'columns' }, mandates.element, html('div', {}, marks.element, notOperator)),
  changes.element,
  recent.element,
);

function showBoard(shown: Board): void {
  const { home, waitingCount, mandateCount } = shown;
  sections.hidden = false;
  fill(place, [home?.audience, shown.gateway].filter(Boolean).join(' at '));
  waiting.show(shown, shown.waiting.length === waitingWanted && waitingWanted < MAX_SHOWN);
  mandates.show({ mandates: shown.mandates, mandateCount, budgets: home?.budgets });
  for (const element of [controls, marks.element, changes.element, recent.element]) element.hidden = !home;
  notOperator.hidden = Boolean(home);
  pauseButton.disabled = Boolean(home?.pause);
  showBanners({ pause: home?.pause, problems: home?.problems });
  const links: Parameters<typeof showNav>[0] = [
    ['waiting', 'Waiting', waitingCount],
    ['mandates', 'Mandates'],
  ];
  if (home) {
    links.push(
      ['marks', 'Marks', home.marks.length],
      ['changes', 'Changed tools', home.changes.length],
      ['recent', 'Recent calls'],
    );
    marks.show({ marks: home.marks, audience: home.audience });
    changes.show(home.changes);
    recent.show(home.recent);
  }
  showNav(links);
}

function showStanding(trouble: Trouble | undefined): void {
  showTrouble(trouble && { kind: trouble.kind, message: trouble.message, since: currentAt });
  sections.inert = trouble?.kind === 'locked';
  controls.inert = sections.inert;
  const news = trouble
    ? HEADLINES[trouble.kind]
    : board?.waitingCount
      ? `${number(board.waitingCount)} waiting`
      : board?.home?.pause && 'Paused';
  document.title = news ? `${news}: ${TITLE}` : TITLE;
}

const loading = note('Loading…');
document.body.append(
  html(
    'header',
    { class: 'top' },
    html('div', { class: 'facts' }, html('h1', {}, TITLE), place),
    nav,
    controls,
  ),
  html('main', {}, troubleBanner, homeBanners, loading, sections, toast),
);
keepTimesCurrent();

const refresh = followBoard({
  query: () => ({
    waiting: waitingWanted,
    shown: board?.waiting.map(({ id }) => id) ?? [],
    recent: recent.filter,
  }),
  onCurrent: (changed) =>
    waiting.steadily(() => {
      loading.remove();
      currentAt = Date.now() / 1000;
      board = changed ?? board;
      // Even an unchanged board ends a card whose answer failed because the call had gone.
      if (board) showBoard(board);
      showStanding(undefined);
    }),
  onTrouble: (trouble) =>
    waiting.steadily(() => {
      loading.remove();
      showStanding(trouble);
    }),
});
