import { type Report, unpackReport } from '@actect/audit/internal';
import { DATA_ID, titleOf } from '../shell.js';
import { DetailPanel } from './detail.js';
import { type Child, fill, goTo, html, party } from './dom.js';
import { GraphSection } from './graph/graph-section.js';
import { mandatesSection } from './mandates.js';
import { type Actions, Story } from './story.js';
import { plainCallsSection, TimelineSection } from './timeline/timeline-section.js';
import { sourcesSection, verdictSection } from './verdict.js';
import type { Verification } from './verify/files.js';
import { VerifySection } from './verify/verify-section.js';

const PARTS = {
  verdict: 'Verdict',
  mandates: 'Delegation',
  graph: 'Graph',
  timeline: 'Timeline',
  evidence: 'Evidence',
  verify: 'Verify',
};

const stored: Report | null = JSON.parse(document.getElementById(DATA_ID)?.textContent ?? 'null');
const written = stored ? unpackReport(stored) : undefined;
const navigation = html('nav', { 'aria-label': 'Parts of the report' });
const report = html('div');
let shown: Verification | undefined;

const verifier = new VerifySection((verification) => {
  if (verification === shown) return;
  shown = verification;
  render();
  if (verification) goTo(report.firstElementChild as HTMLElement);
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
render();

function render(): void {
  const audit = shown?.audit ?? written;
  document.title = titleOf(audit);
  fill(report, audit ? sectionsOf(new Story(audit)) : html('h1', {}, 'Check what an agent did'));
  const present = Object.entries(PARTS).filter(([id]) => document.getElementById(id));
  fill(
    navigation,
    present.map(([id, label]) => html('a', { href: `#${id}` }, label)),
  );
}

function sectionsOf(story: Story): Child {
  const actions: Actions = {
    open: (item) => detail.open(item),
    showInGraph: (item) => graph.show(item),
    list: (label, items) => timeline.list(label, items),
  };
  const detail = new DetailPanel(story, actions);
  const graph = new GraphSection(story, actions);
  const timeline = new TimelineSection(story, actions);
  return [
    verdictSection(story, actions, provenance()),
    mandatesSection(story, actions),
    story.items.length > 0 && [graph.element, timeline.element],
    plainCallsSection(story),
    sourcesSection(story),
    detail.element,
  ];
}

/** Anyone can edit an HTML file, so a stored verdict must not pass for one that the reader's own keys gave. */
function provenance(): Child {
  if (!shown)
    return [
      'This is the verdict of whoever wrote this file. ',
      html('a', { href: '#verify' }, 'Verify it yourself'),
      ' with your own keys.',
    ];
  const names = shown.audit.sources.map(({ name }) => name).join(', ');
  return [
    'Checked just now in this browser: ',
    party(names),
    ' against ',
    party(shown.trustFile),
    ', which trusts mandates from ',
    party(shown.issuers.join(', ') || 'nobody'),
    '.',
  ];
}
