import { actorOf, type Item, isRoutine, standingOf, titleOf } from '../item.js';
import type { Span } from '../period.js';
import type { Story } from '../story.js';
import { when } from '../words.js';

const isCall = (item: Item, verdict: string) => item.kind === 'call' && item.verdict === verdict;

export const KINDS: Record<string, (item: Item) => boolean> = {
  All: () => true,
  'Fails the audit': ({ valid }) => !valid,
  Refusals: (item) => isCall(item, 'refused'),
  Approvals: (item) =>
    item.kind === 'approval' || (item.kind === 'call' && (item.verdict === 'pending' || !!item.approval)),
  Unenforced: (item) => isCall(item, 'unenforced'),
  Allowed: (item) => isCall(item, 'allowed'),
  Mandates: ({ kind }) => kind === 'mandate' || kind === 'revocation',
};

export interface Filter {
  readonly text: string;
  /** Each of these two is a whole name, or empty for any. */
  readonly agent: string;
  readonly server: string;
  readonly span: Span;
  readonly withPlumbing: boolean;
  /** Items chosen elsewhere on the page. */
  readonly among?: ReadonlySet<Item>;
}

export function matcher(filter: Filter, story: Story): (item: Item) => boolean {
  const { text, agent, server, span, withPlumbing, among } = filter;
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const hasWords = (known: string) => words.every((word) => known.includes(word));
  return (item) =>
    (among ? among.has(item) : withPlumbing || !isRoutine(item)) &&
    item.time >= span.start &&
    item.time < span.end &&
    (!agent || agentOf(item, story) === agent) &&
    (!server || isAtServer(item, server, story)) &&
    (words.length === 0 || hasWords(textOf(item)));
}

/** An approval, a revocation or a record goes with the mandate that it is about. */
const mandateOf = (item: Item, story: Story) => (item.kind === 'mandate' ? item : story.chainOf(item)[0]);

export function agentOf(item: Item, story: Story): string | undefined {
  return item.kind === 'call' ? item.subject : mandateOf(item, story)?.claims.sub;
}

function isAtServer(item: Item, server: string, story: Story): boolean {
  if (item.kind === 'call') return item.audience === server;
  const { aud } = (item.kind === 'approval' ? item : mandateOf(item, story))?.claims ?? {};
  return [aud].flat().includes(server);
}

function textOf(item: Item): string {
  const own =
    item.kind === 'call'
      ? [
          item.action,
          item.audience,
          item.ect.claims?.jti,
          item.approvalId,
          item.rule?.code,
          item.rule?.text,
          JSON.stringify(item.arguments),
        ]
      : [item.claims.jti, item.kind === 'mandate' ? item.claims.task.purpose : ''];
  return [when(item.time), 'UTC', actorOf(item), titleOf(item), standingOf(item).word, ...own]
    .join(' ')
    .toLowerCase();
}
