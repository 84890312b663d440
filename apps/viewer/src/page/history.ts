// An approval or a revocation is spread over several entries of a ledger. This puts them together again.
import { type Approval, type Call, type Item, outcomeOf } from './item.js';
import type { Story } from './story.js';
import { sentence, when } from './words.js';

const isRefusedAsRevoked = (call: Call) => call.rule?.code === 'MCP_MANDATE_REVOKED';

/** The item among those that led to it or followed from it, in order. */
export function historyOf(item: Item, story: Story): Item[] {
  const { calls, answers } = story.approvalSteps(item);
  const steps = new Set<Item>([item, ...calls, ...answers, ...revocationSteps(item, story)]);
  return [...steps].sort((a, b) => a.time - b.time || a.source - b.source || a.line - b.line);
}

function revocationSteps(item: Item, story: Story): Item[] {
  if (item.kind === 'call') return isRefusedAsRevoked(item) ? story.revocationsOf(item) : [];
  if (item.kind === 'mandate')
    return [...story.revocationsOf(item), ...story.under(item, 'call').filter(isRefusedAsRevoked)];
  if (item.kind !== 'revocation') return [];
  const ended = story.mandates.filter((mandate) => story.revocationsOf(mandate).includes(item));
  return [...ended, ...ended.flatMap((mandate) => story.under(mandate, 'call').filter(isRefusedAsRevoked))];
}

/** What is most worth knowing about an item, in a sentence or two. It may be empty. */
export function remarkOn(item: Item, story: Story): string {
  switch (item.kind) {
    case 'mandate':
      return (story.revocationsOf(item).length > 0 ? 'Later revoked. ' : '') + item.claims.task.purpose;
    case 'approval':
      return typeof item.claims.reason === 'string' ? `Reason: ${item.claims.reason}` : '';
    case 'revocation':
      return `Ends the mandate of ${story.chainOf(item)[0]?.claims.sub}, and all below it.`;
    case 'record':
      return "The agent's own account of its task.";
    case 'call':
      return remarkOnCall(item, story);
  }
}

function remarkOnCall(call: Call, story: Story): string {
  if (call.verdict === 'pending') {
    const { calls, answers } = story.approvalSteps(call);
    const answer = answers.findLast(({ valid, mandate }) => valid && mandate);
    if (answer) return fateAfter(answer, calls);
  }
  if (call.verdict !== 'allowed' && call.rule) return sentence(call.rule.text);
  const marks = call.marks?.length ? `Marked the agent: ${call.marks.join(', ')}. ` : '';
  if (call.approval || (call.task ?? call.outcome) !== 'succeeded') return marks + sentence(outcomeOf(call));
  return marks + (call.arguments && !call.plumbing ? JSON.stringify(call.arguments) : '');
}

function fateAfter({ claims, time }: Approval, calls: readonly Call[]): string {
  const answered = `${claims.approved ? 'Approved' : 'Denied'} by ${claims.iss} at ${when(time)} UTC.`;
  const ran = calls.find(({ verdict }) => verdict === 'allowed' || verdict === 'unenforced');
  if (ran) return `${answered} The call was then made again. ${sentence(outcomeOf(ran))}`;
  return claims.approved ? `${answered} The evidence does not show that it ran.` : answered;
}
