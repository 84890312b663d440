// The panel that opens on a call, a mandate, an approval, a revocation or a record.
import { closeOnBack } from './back-button.js';
import { badge } from './badge.js';
import { button, type Child, code, definitions, fill, html, json, link, note, party } from './dom.js';
import { growingList } from './growing-list.js';
import { historyOf, remarkOn } from './history.js';
import { actorOf, type Call, type Item, outcomeOf, standingOf, titleOf, VERDICTS } from './item.js';
import { grants, revocationNote } from './mandates.js';
import { whenPrinted } from './print.js';
import type { Actions, Story } from './story.js';
import { tokenView } from './token.js';
import { finding } from './verdict/findings.js';
import { sentence, when } from './words.js';

export class DetailPanel {
  readonly #dialog = html('dialog', { class: 'detail', 'aria-labelledby': 'detail-title', closedby: 'any' });
  /** A dialog cannot run over several sheets, so what it holds is printed here, after the report. */
  readonly #printed = html('div', { class: 'detail print-only' });
  readonly element = html('div', {}, this.#dialog, this.#printed);
  readonly #story: Story;
  readonly #actions: Actions;
  #item: Item | undefined;

  constructor(story: Story, actions: Actions) {
    this.#story = story;
    this.#actions = actions;
    whenPrinted(this.#printed, (isPrinting) => {
      const item = isPrinting && this.#dialog.open && this.#item;
      fill(
        this.#printed,
        item && [html('h2', {}, `Selected: ${titleOf(item)}`), badge(standingOf(item)), this.#body(item)],
      );
    });
  }

  open(item: Item): void {
    this.#item = item;
    const title = html('h2', { id: 'detail-title', tabindex: -1 }, titleOf(item));
    fill(
      this.#dialog,
      html(
        'header',
        {},
        html('div', {}, title, badge(standingOf(item))),
        button({}, () => this.#dialog.close(), 'Close'),
      ),
      this.#body(item),
    );
    if (!this.#dialog.open) this.#dialog.showModal();
    closeOnBack(this.#dialog);
    this.#dialog.scrollTop = 0;
    title.focus();
  }

  #body(item: Item): Child {
    const findings = this.#story.findingsAbout(item);
    return [
      growingList({ class: 'findings' }, findings, (found) => finding(found, this.#story)),
      !item.valid && note('What follows is what the evidence claims. Do not rely on it.'),
      item.kind === 'mandate' && revocationNote(item, this.#story),
      this.#history(item),
      item.kind === 'call' && this.#rule(item),
      item.kind === 'mandate' && [html('h3', {}, 'What it grants'), grants(item)],
      html('h3', {}, 'Details'),
      definitions([
        [item.kind === 'call' ? 'Caller' : 'Signed by', party(actorOf(item))],
        ...this.#facts(item),
        ['Time', `${when(item.time)} UTC`],
        ['Recorded in', this.#story.place(item)],
      ]),
      item.kind === 'call' && !item.plumbing && !item.brief && argumentsOf(item),
      this.#neighbours(item),
      html('h3', {}, 'Tokens'),
      note('A token is a signed statement, and is what the audit checked.'),
      this.#tokens(item),
    ];
  }

  #history(item: Item): Child {
    const steps = historyOf(item, this.#story);
    const step = (other: Item) => [
      note(`${when(other.time)} UTC, `, party(actorOf(other))),
      html(
        'p',
        {},
        other === item ? html('strong', {}, titleOf(other)) : this.#link(other),
        ' ',
        badge(standingOf(other)),
      ),
      note(remarkOn(other, this.#story)),
    ];
    return (
      steps.length > 1 && [html('h3', {}, 'What happened'), growingList({ class: 'history' }, steps, step)]
    );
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
    const answers = this.#story.approvalSteps(item).answers;
    return [
      ['Signed by', item.gateway && "A gateway, in the caller's place"],
      ['Server', party(item.audience)],
      mandate,
      ["Guard's verdict", !item.valid && VERDICTS[item.verdict].word],
      ['Outcome', outcomeOf(item)],
      ['Marks that it set', item.marks?.join(', ')],
      ['Approval id', item.approvalId && code(item.approvalId)],
      ['Answer', item.verdict === 'pending' && answers.length === 0 && 'The evidence holds none'],
    ];
  }

  #neighbours(item: Item): Child {
    const [before, after] = [this.#story.before(item), this.#story.after(item)];
    const list = (items: Item[]) =>
      growingList({ class: 'bare' }, items, (other) => [this.#link(other), ' ', badge(standingOf(other))], 5);
    const show = () => {
      this.#dialog.close();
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
            item.brief ? briefNote(item) : tokenView('Call (ECT)', item.ect.token),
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

function briefNote({ time }: Call): Child {
  const flag = (seconds: number) => `${when(seconds).replace(' ', 'T')}Z`;
  return [
    note(
      "This report is too large to hold every call's own token and arguments. To see this call's, report on the minutes around it:",
    ),
    html('pre', {}, `actect report --since ${flag(time - 60)} --until ${flag(time + 60)} --out part.html`),
  ];
}
