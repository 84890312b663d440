import { actorOf, type Item, isRoutine, standingOf, titleOf } from '../story.js';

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
  readonly withPlumbing: boolean;
  /** Items chosen elsewhere on the page. */
  readonly among?: ReadonlySet<Item>;
}

export function matcher({ text, withPlumbing, among }: Filter): (item: Item) => boolean {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  return (item) =>
    (among ? among.has(item) : withPlumbing || !isRoutine(item)) &&
    words.every((word) => textOf(item).includes(word));
}

const texts = new WeakMap<Item, string>();

function textOf(item: Item): string {
  let text = texts.get(item);
  if (text === undefined) {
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
    text = [actorOf(item), titleOf(item), standingOf(item).word, ...own].join(' ').toLowerCase();
    texts.set(item, text);
  }
  return text;
}
