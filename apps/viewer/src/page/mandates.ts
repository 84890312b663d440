// Who delegated what to whom.
import { toolName } from '@actect/mcp-bind';
import { badge } from './badge.js';
import { type Child, code, html, link, note, party, section } from './dom.js';
import { groupBy } from './group-by.js';
import { growingList } from './growing-list.js';
import { isRoutine, type Mandate, standingOf } from './item.js';
import type { Actions, Story } from './story.js';
import { count, number, sentence, shortened, when } from './words.js';

/** Every mandate needs these, and they carry no authority, so they go unsaid. */
const CONNECTING = ['mcp.session.initialize', 'mcp.session.list_tools', 'mcp.session.other'];
/** `actect grant` adds these to every mandate. They read no content and start nothing, so they are only counted. */
const ROUTINE =
  /^mcp\.session\.(list_[a-z_]+|set_log_level|get_task|get_task_result|update_task|cancel_task)$/;
const MAX_PURPOSE_LENGTH = 400;

export function mandatesSection(story: Story, actions: Actions): Child {
  const tree = (mandates: Mandate[]): Child =>
    growingList(
      { class: 'mandates' },
      mandates,
      (mandate) => [card(mandate, story, actions), tree(story.under(mandate, 'mandate'))],
      4,
    );
  const roots = story.mandates.filter(({ parent }) => parent === undefined);
  return roots.length > 0 && section('mandates', 'Who delegated what to whom', tree(roots));
}

function card(mandate: Mandate, story: Story, actions: Actions): HTMLElement {
  const { iss, sub, aud, task, exp } = mandate.claims;
  const calls = story.under(mandate, 'call').filter((call) => !isRoutine(call));
  const tally = [...groupBy(calls, (call) => standingOf(call).word)].map(
    ([word, { length }]) => `${number(length)} ${word.toLowerCase()}`,
  );
  const verb = mandate.parent ? ' delegated to ' : ' authorised ';
  return html(
    'article',
    { class: `card${mandate.valid ? '' : ' invalid'}` },
    html(
      'div',
      {},
      html(
        'h3',
        {},
        !mandate.valid && 'It claims that ',
        party(iss),
        verb,
        party(sub),
        ' ',
        !mandate.valid && badge(standingOf(mandate)),
      ),
      html('p', {}, html('q', {}, html('bdi', {}, shortened(task.purpose, MAX_PURPOSE_LENGTH)))),
      note('On ', html('bdi', {}, [aud].flat().join(', ')), ` until ${when(exp)} UTC.`),
      revocationNote(mandate, story),
      html(
        'p',
        { class: 'facts' },
        calls.length > 0
          ? link(
              () => actions.list(`Calls under this mandate of ${sub}`, calls),
              `Calls: ${tally.join(', ')}`,
            )
          : html('span', { class: 'note' }, 'No calls'),
        link(() => actions.open(mandate), 'Details'),
      ),
    ),
    html('div', {}, grants(mandate)),
  );
}

export function revocationNote(mandate: Mandate, story: Story): Child {
  const [revocation] = story.revocationsOf(mandate);
  if (!revocation) return undefined;
  const [named] = story.chainOf(revocation);
  const isAbove = named && story.chainOf(mandate).includes(named);
  return html(
    'p',
    {},
    badge(standingOf(revocation)),
    ' by ',
    party(revocation.claims.iss),
    ` at ${when(revocation.time)} UTC`,
    named &&
      named !== mandate && [
        `, along with ${isAbove ? 'the' : 'a later'} mandate of `,
        party(named.claims.sub),
      ],
  );
}

export function grants({ grants: { capabilities, limits, delegation } }: Mandate): Child {
  const isFree = ({ approvalRequired, conditions }: (typeof capabilities)[number]) =>
    !approvalRequired && conditions.length === 0;
  const said = capabilities.filter((grant) => !(isFree(grant) && CONNECTING.includes(grant.action)));
  const listed = said.filter((grant) => !(isFree(grant) && ROUTINE.test(grant.action)));
  const routine = said.length - listed.length;
  return [
    growingList({ class: 'grants' }, listed, ({ action, approvalRequired, conditions }) => {
      const tool = toolName(action);
      return [
        tool === undefined ? 'May use ' : 'May call ',
        code(tool ?? action),
        approvalRequired && [', ', html('strong', {}, 'with approval for each call')],
        conditions.length > 0 &&
          html(
            'ul',
            {},
            conditions.map((condition) => html('li', {}, condition)),
          ),
      ];
    }),
    listed.length === 0 && html('p', {}, 'May call no tool.'),
    routine > 0 &&
      note(`Also ${count(routine, 'routine session action')}, for listings, logging or its own tasks.`),
    note([...limits, delegation].map(sentence).join(' ')),
  ];
}
