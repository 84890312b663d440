// The rule that decided a call, in plain words.
import { describeMandate, type Mandate, type MandateDescription, type RuleOptions } from '@actect/act';
import { quote } from '@actect/core/internal';
import type { DecisionEvidence } from '@actect/guard';
import type { Ruling } from '@actect/guard/internal';
import type { DecidingRule } from './run.js';

/** For refusals that rest on the guard's store, or on arguments that the audit does not have. */
const REASONS = new Map([
  ['ACT_ARGUMENT_MISSING', 'a required argument is missing'],
  ['ACT_ARGUMENT_UNLISTED', 'the call has an argument that the mandate does not list'],
  ['ACT_ARGUMENT_REFUSED', 'an argument breaks a rule'],
  ['MCP_APPROVAL_PENDING', 'the call needs an approval'],
  ['MCP_APPROVAL_DENIED', 'an approver denied the call'],
  ['MCP_BUDGET_SPENT', "the mandate's budget of calls is spent"],
  ['MCP_RATE_EXCEEDED', "the call would pass the mandate's rate"],
  ['MCP_TOTAL_EXCEEDED', "the call's amount would pass the mandate's total"],
  ['MCP_MARKED', 'earlier calls have set the marks after which the mandate refuses this one'],
  ['MCP_TOOL_CHANGED', "the tool's definition is not the one that the mandate pins"],
  ['MCP_PAUSED', 'an operator had paused all calls'],
  ['MCP_MANDATE_REVOKED', 'the mandate has been revoked'],
  ['MCP_MANDATE_CONFLICT', 'another mandate with the same issuer and id is in use'],
  ['MCP_SESSION_UNKNOWN', "the session is unknown, or someone else's"],
  ['MCP_TASK_UNKNOWN', "the task is unknown, or someone else's"],
  ['MCP_CONTINUATION_UNKNOWN', 'no earlier round waits for this continuation'],
  ['MCP_REQUEST_ID_IN_USE', 'an open request has the same id'],
  ['MCP_QUOTA_EXCEEDED', "the mandate has reached one of the guard's quotas"],
]);

/** The refusals by these rules, like those of arguments, are explained by the capability's conditions. */
const HISTORY_RULES = ['max_calls', 'rate', 'total', 'ask_over_total', 'ask_after', 'refuse_after'];

const WAIT_CAUSES = new Map([
  ['ask_after', 'the call was held because of the marks that earlier calls had set'],
  ['ask_over_total', "the call was held because its amount would pass the mandate's total"],
]);

/** One mandate of a chain, with its id in an audit. */
type Link = Pick<Mandate, 'claims'> & { readonly id?: string };

/** `chain` is leaf first. */
export function decidingRule(
  evidence: DecisionEvidence,
  chain: readonly Link[],
  ruling: Ruling | undefined,
  options: RuleOptions,
): DecidingRule {
  const { refusal, action } = evidence;
  const leaf = chain[0] as Link;
  const linkAt = (hop: number | undefined) => (hop === undefined ? undefined : chain.at(-1 - hop));
  if (ruling && !ruling.allowed && (!refusal || refusal.code === ruling.code)) {
    const { reason: text, code, rule: name, argument, hop } = ruling;
    return { text, mandate: linkAt(hop)?.id, code, name, argument, confirmed: true };
  }
  if (refusal) {
    const { code, rule: name, argument, hop } = refusal;
    const cause = code === 'MCP_APPROVAL_PENDING' ? WAIT_CAUSES.get(name ?? '') : undefined;
    const reason = cause ?? REASONS.get(code) ?? `the guard refused with ${quote(code)}`;
    const link = linkAt(hop);
    const isByCondition = code.startsWith('ACT_ARGUMENT_') || HISTORY_RULES.includes(name ?? '');
    const demands =
      link && isByCondition ? conditionsOf(link, action, options, evidence.matched?.[hop ?? 0]) : '';
    const confirmed = code === 'MCP_APPROVAL_PENDING' && ruling?.allowed === true && ruling.approvalRequired;
    const limits = link && (name === 'max_calls' || name === 'rate') ? describe(link, options).limits : [];
    const details = [demands, ...limits].filter(Boolean).join('; ');
    return {
      text: details ? `${reason}: ${details}` : reason,
      mandate: link?.id,
      code,
      name,
      argument,
      confirmed,
    };
  }
  if (!ruling?.allowed)
    return { text: 'the guard allowed it, on tokens that do not verify', confirmed: false };

  const conditions = conditionsOf(leaf, action, options, evidence.matched && ruling.matched.at(-1));
  const approval = ruling.approvalRequired || evidence.approval ? ' with an approval' : '';
  const text = `the mandate grants ${quote(action)}${approval}${conditions && `: ${conditions}`}`;
  return { text, mandate: leaf.id, confirmed: ruling.argumentsChecked };
}

const descriptions = new WeakMap<Link, MandateDescription>();

function describe(link: Link, options: RuleOptions): MandateDescription {
  const description = descriptions.get(link) ?? describeMandate(link, options);
  descriptions.set(link, description);
  return description;
}

/** Those of the capability at `matched`, or else of all that name the action. */
function conditionsOf(link: Link, action: string, options: RuleOptions, matched?: number): string {
  return describe(link, options)
    .capabilities.filter((_, index) => matched === undefined || index === matched)
    .filter((capability) => capability.action === action && capability.conditions.length > 0)
    .map(({ conditions }) => conditions.join('; '))
    .join('; or else ');
}
