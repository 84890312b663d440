import { type Child, code, html, link } from '../dom.js';
import type { GivenFile } from './given-file.js';
import type { Selection } from './selection.js';

export interface FileActions {
  remove(given: GivenFile): void;
  setKept(given: GivenFile, isKept: boolean): void;
}

/** One of the reader's files, and what the check does with it. */
export function fileRow(given: GivenFile, selection: Selection, actions: FileActions): Child {
  const name = selection.names.get(given) as string;
  const kept = html('input', { type: 'checkbox', checked: given.isKept });
  kept.addEventListener('change', () => actions.setKept(given, kept.checked));
  // An agent's ledger holds receipts, which can speak for a server's ledger.
  const canBeKept = selection.evidence.includes(given)
    ? selection.evidence.length > 1
    : given.role === 'checkpoints' || given.role === 'receipts';
  return html(
    'div',
    { class: 'facts', role: 'group', 'aria-label': name },
    code(name),
    html('span', { class: 'note' }, useOf(given, selection)),
    canBeKept && html('label', {}, kept, " I kept this myself, out of the sender's reach"),
    link(() => actions.remove(given), 'Remove'),
  );
}

function useOf(given: GivenFile, { leftOut, ownCheckpoints, names }: Selection): string {
  const { role, file } = given;
  if (!leftOut.includes(given)) {
    const [ledger] = [...ownCheckpoints].find(([, checkpoints]) => checkpoints === given) ?? [];
    return ledger ? `checkpoints of ${names.get(ledger)}` : role;
  }
  if (role === 'trust file') return 'left out: a trust file from a folder does not replace yours';
  if (role === 'witness policy') return "left out: a witness policy from a folder may be the sender's";
  if (role === 'cosignatures') return 'left out: cosignatures count only under your own witness policy';
  if (role === 'checkpoints') return 'left out: it came with none of these ledgers';
  if (role === 'receipts') return 'left out: receipts count only if you kept them';
  if (role !== 'stray') return 'left out: its segment is not here';
  return file.size === 0 ? 'left out: it is empty' : 'left out: it is not evidence';
}
