import { type Report, unpackReport } from '@actect/audit/internal';
import { DATA_ID } from '../shell.js';
import { DetailPanel } from './detail.js';
import { type Child, fill, goTo, html } from './dom.js';
import { GraphSection } from './graph/graph-section.js';
import { mandatesSection } from './mandates.js';
import { periodsSection } from './periods-section.js';
import { plainCallsSection } from './plain-calls.js';
import { setPrinting } from './print.js';
import { type Actions, Story } from './story.js';
import { TimelineSection } from './timeline/timeline-section.js';
import { turnedAwaySection } from './turned-away.js';
import { headlineOf } from './verdict/banner.js';
import { sourcesSection } from './verdict/sources.js';
import type { Verdict } from './verdict/verdict.js';
import { verdictSection } from './verdict/verdict-section.js';
import { VerifySection } from './verify/verify-section.js';

const PARTS = {
  verdict: 'Verdict',
  periods: 'Periods',
  mandates: 'Delegation',
  graph: 'Graph',
  timeline: 'Timeline',
  evidence: 'Evidence',
  verify: 'Verify',
};

const stored = readStored();
const navigation = html('nav', { 'aria-label': 'Parts of the report' });
const report = html('div');
const verifier = new VerifySection((checked) => {
  render(checked);
  if (checked && !checked.check?.isOutdated) goTo(report.firstElementChild as HTMLElement);
  else verifier.element.scrollIntoView();
});
document.body.append(
  html(
    'header',
    { class: 'top' },
    html('span', {}, html('strong', {}, 'actect'), ' audit report'),
    navigation,
  ),
  html('main', {}, report, verifier.element),
);
addEventListener('beforeprint', () => setPrinting(true));
addEventListener('afterprint', () => setPrinting(false));
render(undefined);

function readStored(): Verdict | undefined {
  const data: Report | null = JSON.parse(document.getElementById(DATA_ID)?.textContent ?? 'null');
  return data ? { audit: unpackReport(data), provenance: data.provenance } : undefined;
}

function render(checked: Verdict | undefined): void {
  const verdict = checked ?? stored;
  document.title = `${verdict ? headlineOf(verdict) : 'Verify evidence'}: actect audit report`;
  // A panel that is only removed would leave its entry in the history.
  report.querySelector('dialog')?.close();
  fill(report, verdict ? sectionsOf(verdict) : html('h1', {}, 'Check what an agent did'));
  const present = Object.entries(PARTS).filter(([id]) => document.getElementById(id));
  fill(
    navigation,
    present.map(([id, label]) => html('a', { href: `#${id}` }, label)),
  );
}

function sectionsOf(verdict: Verdict): Child {
  const story = new Story(verdict.audit);
  const actions: Actions = {
    open: (item) => detail.open(item),
    showInGraph: (item) => graph.show(item),
    list: (label, items) => timeline.list(label, items),
  };
  const detail = new DetailPanel(story, actions);
  const graph = new GraphSection(story, actions);
  const timeline = new TimelineSection(story, actions);
  return [
    verdictSection(verdict, story, actions, verdict.check && stored),
    periodsSection(story, actions),
    mandatesSection(story, actions),
    story.items.length > 0 && [graph.element, timeline.element],
    turnedAwaySection(story),
    plainCallsSection(story),
    sourcesSection(verdict),
    detail.element,
  ];
}
