import type { Finding, FindingCode } from '@actect/audit';
import { badge } from '../badge.js';
import { type Child, code, html, link, note } from '../dom.js';
import { titleOf } from '../item.js';
import { whenPrinted } from '../print.js';
import type { Actions, Story } from '../story.js';
import { sentence } from '../words.js';

const CHANGED = 'This line was changed after it was written.';
const MOVED = 'Lines were removed, added or moved at this point.';
const UNREADABLE = 'This line is damaged, and cannot be read.';
const MISFIT = 'This line does not fit the earlier lines about the same call.';
const UNPROVEN = 'This line is not one that the ledger had when it was sealed.';
const BAD_SEAL = 'A checkpoint is damaged or forged.';

/** The audit's own messages are for those who know the formats. A code that is missing here has a plain enough one. */
const PLAINLY: Partial<Record<FindingCode, string>> = {
  LEDGER_HASH_MISMATCH: CHANGED,
  LEDGER_UNHASHED_CONTENT: CHANGED,
  LEDGER_SEQUENCE_MISMATCH: MOVED,
  LEDGER_PREV_HASH_MISMATCH:
    'This line does not follow from the one before it: one of them was changed or replaced.',
  LEDGER_INVALID_RECORD: UNREADABLE,
  LEDGER_NOT_ENCODABLE: UNREADABLE,
  LEDGER_MISSING_INITIAL_REQUEST: MISFIT,
  LEDGER_LINEAGE_CHANGED: MISFIT,
  LEDGER_INVALID_TRANSITION: MISFIT,
  LEDGER_DUPLICATE_EVENT_ID: MISFIT,
  LEDGER_MISSING_PARENT: MISFIT,
  LEDGER_PARENT_NOT_EARLIER: MISFIT,
  LEDGER_PARENT_LINEAGE: MISFIT,
  LEDGER_OUTCOME_UNKNOWN: 'The evidence does not show how this call ended. It may still have been running.',
  LEDGER_PROOF_MALFORMED: UNPROVEN,
  LEDGER_INDEX_OUT_OF_RANGE: UNPROVEN,
  LEDGER_PATH_LENGTH: UNPROVEN,
  LEDGER_ROOT_MISMATCH: UNPROVEN,
  LEDGER_NOTE_MALFORMED: BAD_SEAL,
  LEDGER_NOTE_SIGNATURE: BAD_SEAL,
  LEDGER_CHECKPOINT_MALFORMED: BAD_SEAL,
  LEDGER_NOTE_UNKNOWN_KEY: 'A checkpoint was signed by someone whom the trust file does not list.',
  LEDGER_ORIGIN_MISMATCH: 'A checkpoint belongs to another ledger.',
  LEDGER_CHECKPOINT_MISMATCH: 'Up to this line, the file is not what was sealed: it was rewritten.',
  LEDGER_HELD_EVENT_MISMATCH:
    'This line is not the one that someone else has a record of: the file was rewritten.',
  LEDGER_TRUNCATED: 'The file was cut short: a checkpoint shows that it once had more lines.',
  AUDIT_EMPTY: 'The file is empty: nothing was recorded, or it was emptied.',
  AUDIT_UNSEALED: 'Nobody whom the trust file lists has sealed this file, so anyone could have written it.',
  AUDIT_UNSEALED_TAIL: 'The lines from here on are not sealed yet, so anyone could have added them.',
  AUDIT_CHECKPOINT_UNMATCHED: 'A checkpoint that was kept elsewhere belongs to none of these files.',
  AUDIT_UNWITNESSED_TAIL:
    'Too few witnesses have signed the lines from here on, so their keeper could have rewritten them.',
  AUDIT_BUNDLE_MALFORMED: 'The file is damaged or incomplete at this line.',
  AUDIT_OPENING_MISMATCH:
    'A later file of the ledger misstates what the earlier ones had revoked or used up.',
  AUDIT_EVIDENCE_MALFORMED: UNREADABLE,
  AUDIT_EVIDENCE_MISFIT: 'The ledger contradicts itself about this call.',
  AUDIT_MANDATE_MISSING: 'The file lacks the mandate that this line refers to.',
  AUDIT_MANDATE_INVALID:
    'This mandate is not from someone whom the trust file lists, or was not valid at the time.',
  AUDIT_ECT_INVALID: "The agent's signature on this call does not hold, so it is not known who made it.",
  AUDIT_ECT_CONFLICT: 'The agent signed two different calls under one id.',
  AUDIT_ECT_REPLAYED: 'The agent signed this call once, and the guard took it twice.',
  AUDIT_BODY_MISMATCH: 'The arguments that were kept are not those that the agent signed.',
  AUDIT_RECORD_INVALID: "The agent's own account of its task is forged, or does not fit its mandate.",
  AUDIT_GRAPH: 'The order of calls that the agents signed is impossible.',
  AUDIT_OUTSIDE_MANDATE: 'A call ran that its mandate does not allow.',
  AUDIT_CHARGE_MISMATCH: "The guard did not count this call rightly against the mandate's limits.",
  AUDIT_CONTINUATION_INVALID: 'A call was let through as the continuation of an earlier one, and is none.',
  AUDIT_APPROVAL_INVALID: 'An approval is forged, expired, by the wrong person or for another call.',
  AUDIT_REVOCATION_INVALID: 'A revocation is forged, by the wrong person or for another mandate.',
  AUDIT_DIRECTIVE_INVALID: "An operator's order is forged, late or used twice.",
  AUDIT_RECEIPT_INVALID: 'A receipt is forged, or does not fit the call that it names.',
  AUDIT_RECEIPT_MISMATCH: "The caller's receipt and the ledger tell different stories about this call.",
  AUDIT_CALL_MISSING: 'The caller has a receipt for a call that is missing from this file.',
  AUDIT_STORE_REBUILT: "The guard's database was lost or out of date, and was rebuilt from the ledger.",
};

export const explain = (found: Finding) => PLAINLY[found.code] ?? sentence(found.message);

export function finding(found: Finding, story: Story, actions?: Actions): Child {
  const item = story.get(found.about);
  const details = html(
    'details',
    { class: 'technical' },
    html('summary', {}, 'Technical detail'),
    found.code in PLAINLY && note(sentence(found.message)),
    html('p', { class: 'note facts' }, code(found.code), found.cause && code(found.cause)),
  );
  return [
    badge(found.severity === 'error' ? { tone: 'fault', word: 'Error' } : { tone: 'warn', word: 'Notice' }),
    html(
      'div',
      {},
      html('p', {}, explain(found)),
      html(
        'div',
        { class: 'note facts' },
        html('span', {}, story.place(found)),
        item && actions && link(() => actions.open(item), `Open ${titleOf(item)}`),
        whenPrinted(details, (isPrinting) => details.toggleAttribute('open', isPrinting)),
      ),
    ),
  ];
}
