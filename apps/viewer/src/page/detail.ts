// The panel that opens on a call, a mandate, an approval, a revocation or a record.
import { badge } from './badge.js';
import {
  button,
  type Child,
  code,
  definitions,
  fill,
  growingList,
  html,
  json,
  link,
  note,
  party,
} from './dom.js';
import { grants } from './mandates.js';
import {
  type Actions,
  actorOf,
  type Call,
  type Item,
  type Story,
  standingOf,
  titleOf,
  VERDICTS,
} from './story.js';
import { tokenView } from './token.js';
import { finding } from './verdict.js';
import { sentence, when } from './words.js';

const OUTCOMES: Record<NonNullable<Call['outcome']> | 'unknown', string> = {
  succeeded: 'It ran and succeeded',
  failed: 'It ran and failed',
  input_required: 'It ran and asked for more input',
  refused: 'It did not run',
  pending: 'It did not run',
  cancelled: 'It was cancelled, and may have done its work',
  interrupted: 'It was interrupted, and may have done its work',
  unknown: 'Outcome unknown: the evidence does not show its end',
};

const TASK_OUTCOMES: Record<NonNullable<Call['task']>, string> = {
  started: 'It started a task, and the evidence does not show how that ended',
  succeeded: 'It started a task, which succeeded',
  failed: 'It started a task, which failed',
  cancelled: 'It started a task, which was cancelled',
};

export function outcomeOf({ task, outcome }: Call): string {
  return task ? TASK_OUTCOMES[task] : OUTCOMES[outcome ?? 'unknown'];
}

export class DetailPanel {
  readonly element = html('dialog', { 'aria-labelledby': 'detail-title', closedby: 'any' });
  readonly #story: Story;
  readonly #actions: Actions;

  constructor(story: Story, actions: Actions) {
    this.#story = story;
    this.#actions = actions;
  }

  open(item: Item): void {
    const title = html('h2', { id: 'detail-title', tabindex: -1 }, titleOf(item));
    const findings = this.#story.findingsAbout(item);
    fill(
      this.element,
      html(
        'header',
        {},
        html('div', {}, title, badge(standingOf(item))),
        button({}, () => this.element.close(), 'Close'),
      ),
      growingList({ class: 'findings' }, findings, (found) => finding(found, this.#story)),
      !item.valid && note('What follows is what the evidence claims. Do not rely on it.'),
      item.kind === 'call' && this.#rule(item),
      item.kind === 'mandate' && [html('h3', {}, 'What it grants'), grants(item)],
      html('h3', {}, 'Details'),
      definitions([
        [item.kind === 'call' ? 'Caller' : 'Signed by', party(actorOf(item))],
        ...this.#facts(item),
        ['Time', `${when(item.time)} UTC`],
        ['Recorded in', this.#story.place(item)],
      ]),
      item.kind === 'call' && !item.plumbing && argumentsOf(item),
      this.#neighbours(item),
      html('h3', {}, 'Tokens'),
      this.#tokens(item),
    );
    if (!this.element.open) this.element.showModal();
    this.element.scrollTop = 0;
    title.focus();
  }

  #link(item: Item | undefined): Child {
    return item && link(() => this.#actions.open(item), titleOf(item));
  }

  #rule(call: Call): Child {
    const { rule, verdict } = call;
    const marks = this.#story.marksBehind(call);
    const heading = html('h3', {}, 'The rule that decided it');
    if (!rule)
      return [
        heading,
        note(verdict === 'unknown' ? "No source holds the guard's decision." : 'The audit could not tell.'),
      ];
    return [
      heading,
      html('p', { class: 'rule' }, sentence(rule.text)),
      definitions([
        ['From', this.#link(this.#story.get(rule.mandate))],
        ['Code', rule.code && code(rule.code)],
        ['Rule', rule.name && code(rule.name)],
        ['Argument', rule.argument && code(rule.argument)],
        [
          'Marks',
          marks.length > 0 &&
            growingList({ class: 'bare' }, marks, ({ mark, setBy }) => [
              code(mark),
              ', set by ',
              this.#link(setBy),
            ]),
        ],
        [
          'Checked',
          rule.confirmed
            ? 'The audit applied the rule again itself'
            : "Not in full, so this is partly the guard's word",
        ],
      ]),
    ];
  }

  #facts(item: Item): [string, Child][] {
    const mandate: [string, Child] = ['Under', this.#link(this.#story.chainOf(item)[0])];
    if (item.kind === 'mandate')
      return [['Purpose', item.claims.task.purpose], ['Expires', `${when(item.claims.exp)} UTC`], mandate];
    if (item.kind !== 'call') return [mandate];
    const approval = this.#story.get(item.approval);
    return [
      ['Signed by', item.gateway && "A gateway, in the caller's place"],
      ['Server', party(item.audience)],
      mandate,
      ["Guard's verdict", !item.valid && VERDICTS[item.verdict].word],
      ['Outcome', outcomeOf(item)],
      ['Marks that it set', item.marks?.join(', ')],
      ['Approval id', item.approvalId && code(item.approvalId)],
      ['Answer', approval && [this.#link(approval), ' by ', party(actorOf(approval))]],
    ];
  }

  #neighbours(item: Item): Child {
    const [before, after] = [this.#story.before(item), this.#story.after(item)];
    const list = (items: Item[]) =>
      growingList({ class: 'bare' }, items, (other) => [this.#link(other), ' ', badge(standingOf(other))], 5);
    const show = () => {
      this.element.close();
      this.#actions.showInGraph(item);
    };
    return (
      before.length + after.length > 0 && [
        html('h3', {}, 'In the graph'),
        definitions([
          ['Follows', list(before)],
          ['Followed by', list(after)],
        ]),
        button({}, show, 'Show in the graph'),
      ]
    );
  }

  #tokens(item: Item): Child {
    const approval = item.kind === 'call' && this.#story.get(item.approval, 'approval');
    return [
      item.kind === 'call'
        ? [
            tokenView('Call (ECT)', item.ect.token),
            item.receipt && tokenView("Server's receipt", item.receipt.token),
          ]
        : tokenView(titleOf(item), item.token),
      approval && tokenView(titleOf(approval), approval.token),
      this.#story.chainOf(item).map((mandate) => tokenView(`${titleOf(mandate)} (ACT)`, mandate.token)),
    ];
  }
}

function argumentsOf(call: Call): Child {
  return [
    html('h3', {}, 'Arguments'),
    call.arguments
      ? json(call.arguments)
      : note('They were withheld. The ledger holds only a hash of the request.'),
  ];
}
