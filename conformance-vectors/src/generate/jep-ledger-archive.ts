import { Buffer } from 'node:buffer';
import { JEPEvent, JEPFloat, type NewEvent, signCheckpoint } from '@actect/jep-ledger';
import { leafHash, treeHead } from '@actect/jep-ledger/tlog';
import type { Recipe } from '../types.js';
import { keys, logKey, ORIGIN, otherKey, topic } from './jep-ledger-parts.js';

type Step = Partial<NewEvent>;

/** Event `n` has the id `en`, and belongs to the call `c1` of `docs.search` unless its step says otherwise. */
function chain(...steps: Step[]): JEPEvent[] {
  const events: JEPEvent[] = [];
  for (const [sequence, step] of steps.entries()) {
    const defaults = { actor: 'agent', tool_name: 'docs.search', call_id: 'c1', event_id: `e${sequence}` };
    const prev_hash = events.at(-1)?.event_hash ?? null;
    events.push(JEPEvent.create({ ...defaults, execution_state: 'requested', ...step, sequence, prev_hash }));
  }
  return events;
}

const text = (events: JEPEvent[]) => events.map((event) => `${JEPEvent.toLine(event)}\n`).join('');
const archiveOf = (...steps: Step[]) => ({ archive: text(chain(...steps)) });

function verdict(events: JEPEvent[], changes: object = {}) {
  const lastHash = events.at(-1)?.event_hash ?? null;
  return { size: events.length, lastHash, sealedSize: null, completeSize: null, notices: [], ...changes };
}

async function checkpoint(events: JEPEvent[], key = logKey, origin = ORIGIN): Promise<string> {
  const head = treeHead(events.map(({ event_hash }) => leafHash(Buffer.from(event_hash, 'hex'))));
  return (await signCheckpoint({ ...head, origin }, key)).note;
}

const requested: Step = {};
const running: Step = { execution_state: 'running' };
const succeeded: Step = { execution_state: 'succeeded' };
const failed: Step = { execution_state: 'failed' };
const delegated: Step = { execution_state: 'delegated' };
const call = (changes: Step) => [requested, running, succeeded].map((step) => ({ ...step, ...changes }));
const inner = (parent_event_id: string, ...delegation_lineage: string[]) =>
  call({ call_id: 'c2', tool_name: 'web.fetch', parent_event_id, delegation_lineage });

const one = chain(requested, { ...running, parent_event_id: 'e0' }, { ...succeeded, parent_event_id: 'e1' });
const [first, second, third] = one as [JEPEvent, JEPEvent, JEPEvent];
const numbers = chain(...call({ metadata: { float: new JEPFloat(1), big: 2n ** 53n + 1n } }));
const two = chain(...call({}), ...call({ call_id: 'c2' }));
const half = two.slice(0, 3);
const rewritten = chain(...call({ actor: 'someone-else' }), ...call({ call_id: 'c2' }));
const receipt = { sequence: 5, event_hash: two[5]?.event_hash };
const edit = (from: string | RegExp, to: string, events = one) => ({
  archive: text(events).replace(from, to),
});

const PYTHON = 'jep-mcp-wrapper 0.1.1';
const ADDITION = 'actect, docs/ledger.md';
const chainCase = topic('chain', 'replay', `${PYTHON}, archive.py`);
const strictCase = topic('strict', 'replay', `${ADDITION} (Replay)`);
const callCase = topic('calls', 'replay', `${PYTHON}, verifier.py`);
const sealCase = topic('seals', 'replay', `${ADDITION} (Seals)`);
const compatible = true;

function accepted(id: string, why: string, ...steps: Step[]): Recipe {
  return callCase(id, why, verdict(chain(...steps)), archiveOf(...steps));
}

const extraMember = edit('{"actor"', '{"approved": true, "actor"');
const decoy = edit('{"actor"', '{"actor": "decoy", "actor"');
const coerced = edit('"metadata": {}', '"metadata": []');
const torn = { archive: text(two).slice(0, text(half).length + 40) };
const repeatedId = [...call({}), ...call({ call_id: 'c2', event_id: 'e0' })];
const longest = Math.max(...one.map((event) => JEPEvent.toLine(event).length));

// biome-ignore format: one case a line reads as a table
export const archiveRecipes: Recipe[] = [
  chainCase('one-call', 'Three linked events with the right hashes.', verdict(one), { archive: text(one) }),
  chainCase('empty', 'An empty archive breaks no rule.', verdict([]), { archive: '' }),
  chainCase('numbers', 'A whole float and an integer past 2^53 keep their values.', verdict(numbers), { archive: text(numbers) }),
  chainCase('crlf-and-blank-lines', 'Line endings and blank lines are not hashed.', verdict(one), edit(/\n/g, '\r\n\r\n')),
  chainCase('lone-cr', 'A lone CR ends a line too.', verdict(one), edit(/\n/g, '\r')),
  chainCase('no-final-newline', 'The last line needs no ending.', verdict(one), edit(/\n$/, '')),
  chainCase('respaced', 'The hash is computed from the values.', verdict(one), edit(/": /g, '":')),
  chainCase('absent-defaults', 'Absent metadata is hashed as an empty object.', verdict(one), edit(/"metadata": \{\}, /g, '')),
  chainCase('float-respelled', '1E0 is the float 1.0.', verdict(numbers), edit('1.0', '1E0', numbers)),
  chainCase('float-made-integer', '1 and 1.0 hash differently.', 'LEDGER_HASH_MISMATCH', edit('1.0', '1', numbers)),
  chainCase('big-integer-rounded', 'Integers are exact at any size.', 'LEDGER_HASH_MISMATCH', edit('9007199254740993', '9007199254740992', numbers)),
  chainCase('edited', 'The actor was changed and the hash was not.', 'LEDGER_HASH_MISMATCH', edit('"agent"', '"admin"')),
  chainCase('uppercase-hash', 'Hashes are compared as text.', 'LEDGER_HASH_MISMATCH', edit(third.event_hash, third.event_hash.toUpperCase())),
  chainCase('edited-and-rehashed', 'The next event still names the old hash.', 'LEDGER_PREV_HASH_MISMATCH', { archive: text([JEPEvent.withHash({ ...first, actor: 'admin' }), second, third]) }),
  chainCase('first-dropped', 'Sequences start at zero.', 'LEDGER_SEQUENCE_MISMATCH', { archive: text([second, third]) }),
  chainCase('line-repeated', 'A sequence is a position.', 'LEDGER_SEQUENCE_MISMATCH', { archive: text([first, second, second, third]) }),
  chainCase('not-json', 'Every line that is not blank is an event.', 'LEDGER_INVALID_RECORD', { archive: `${text(one)}not an event\n` }),
  chainCase('byte-order-mark', 'U+FEFF is not trimmed.', 'LEDGER_INVALID_RECORD', { archive: `\ufeff${text(one)}` }),
  chainCase('unknown-state', 'States are lower case.', 'LEDGER_INVALID_RECORD', edit('"requested"', '"REQUESTED"')),
  chainCase('float-sequence', 'A sequence is an integer token.', 'LEDGER_INVALID_RECORD', edit('"sequence": 0', '"sequence": 0.0')),
  chainCase('no-actor', 'The actor has no default.', 'LEDGER_INVALID_RECORD', edit('"actor": "agent", ', '')),
  chainCase('torn-tail', 'A crash or a write in progress leaves part of a line, which is not tampering.', verdict(half, { notices: ['LEDGER_TORN_TAIL'] }), torn),
  chainCase('torn-tail-compatible', 'Python refuses part of a line.', 'LEDGER_INVALID_RECORD', { ...torn, compatible }),

  strictCase('extra-member', 'The hash covers eleven members only.', 'LEDGER_UNHASHED_CONTENT', extraMember),
  strictCase('extra-member-compatible', 'Python drops an unknown member.', verdict(one), { ...extraMember, compatible }),
  strictCase('repeated-member', 'A reader that takes the first of two would see what was never hashed.', 'LEDGER_UNHASHED_CONTENT', decoy),
  strictCase('repeated-member-compatible', 'Python takes the last of two.', verdict(one), { ...decoy, compatible }),
  strictCase('array-for-object', 'Metadata is an object.', 'LEDGER_INVALID_RECORD', coerced),
  strictCase('array-for-object-compatible', 'Python makes an empty array an empty object.', verdict(one), { ...coerced, compatible }),
  strictCase('repeated-event-id', 'A link to a repeated id is ambiguous.', 'LEDGER_DUPLICATE_EVENT_ID', archiveOf(...repeatedId)),
  strictCase('repeated-event-id-compatible', 'Python does not compare ids.', verdict(chain(...repeatedId)), { ...archiveOf(...repeatedId), compatible }),
  strictCase('open-call', 'The process may have died while the tool ran.', verdict([first, second], { notices: ['LEDGER_OUTCOME_UNKNOWN'] }), { archive: text([first, second]) }),
  strictCase('open-call-compatible', 'Python refuses a call that has not ended.', 'LEDGER_OUTCOME_UNKNOWN', { archive: text([first, second]), compatible }),
  strictCase('line-at-limit', 'The limit leaves out the line ending.', verdict(one), { archive: text(one), maxLineBytes: longest }),
  strictCase('line-past-limit', 'One byte over.', 'LEDGER_LINE_TOO_LONG', { archive: text(one), maxLineBytes: longest - 1 }),

  accepted('failed', 'A running call may fail.', requested, running, failed),
  accepted('delegated-then-requested', 'A call may open with a delegation.', delegated, requested, running, succeeded),
  accepted('delegated-then-running', 'A delegated call needs no request.', delegated, running, succeeded),
  accepted('interleaved', 'Calls may overlap.', ...call({}).flatMap((step) => [step, { ...step, call_id: 'c2' }])),
  accepted('nested', "A child's lineage may add one name to its parent's.", requested, running, ...inner('e1', 'docs.search', 'web.fetch'), succeeded),
  callCase('no-request', 'A call opens as requested or delegated.', 'LEDGER_MISSING_INITIAL_REQUEST', archiveOf(running, succeeded)),
  callCase('failed-before-running', 'Only running follows requested.', 'LEDGER_INVALID_TRANSITION', archiveOf(requested, failed)),
  callCase('ended-twice', 'Nothing follows the end of a call.', 'LEDGER_INVALID_TRANSITION', archiveOf(requested, running, succeeded, failed)),
  callCase('lineage-changed', 'A call keeps its first lineage.', 'LEDGER_LINEAGE_CHANGED', archiveOf(requested, running, { ...succeeded, delegation_lineage: ['other'] })),
  callCase('missing-parent', 'A parent is an event of the archive.', 'LEDGER_MISSING_PARENT', archiveOf({ parent_event_id: 'e9' }, running, succeeded)),
  callCase('later-parent', 'A parent comes before its child.', 'LEDGER_PARENT_NOT_EARLIER', archiveOf({ parent_event_id: 'e2' }, running, succeeded)),
  callCase('own-parent', 'An event does not come before itself.', 'LEDGER_PARENT_NOT_EARLIER', archiveOf({ parent_event_id: 'e0' }, running, succeeded)),
  callCase('two-levels-below-parent', 'A lineage adds at most one name.', 'LEDGER_PARENT_LINEAGE', archiveOf(requested, running, ...inner('e1', 'docs.search', 'between', 'web.fetch'), succeeded)),

  sealCase('sealed', 'A trusted key signed the root of all the events.', verdict(two, { sealedSize: 6 }), { archive: text(two), keys, checkpoints: (await checkpoint([])) + (await checkpoint(half)) + (await checkpoint(two)) }),
  sealCase('partly-sealed', 'Events may follow the last checkpoint.', verdict(two, { sealedSize: 3 }), { archive: text(two), keys, checkpoints: await checkpoint(half) }),
  sealCase('no-keys', 'Without a trusted key, nothing is sealed.', verdict(two, { notices: ['LEDGER_NOTE_UNKNOWN_KEY'] }), { archive: text(two), checkpoints: await checkpoint(two) }),
  sealCase('rotated-key', 'A later, trusted checkpoint covers the events under an earlier one.', verdict(two, { sealedSize: 6 }), { archive: text(two), keys, checkpoints: (await checkpoint(half, otherKey)) + (await checkpoint(two)) }),
  sealCase('foreign-key', 'The last checkpoint is by a key that is not trusted.', 'LEDGER_NOTE_UNKNOWN_KEY', { archive: text(two), keys, checkpoints: await checkpoint(two, otherKey) }),
  sealCase('cut', 'The checkpoint covers a call that is gone.', 'LEDGER_TRUNCATED', { archive: text(half), keys, checkpoints: await checkpoint(two) }),
  sealCase('rewritten', 'The chain is whole, but it is not the one that was signed.', 'LEDGER_CHECKPOINT_MISMATCH', { archive: text(rewritten), keys, checkpoints: await checkpoint(two) }),
  sealCase('held-checkpoint', 'A checkpoint held elsewhere shows that nothing up to it was removed.', verdict(two, { sealedSize: 3, completeSize: 3 }), { archive: text(two), keys, heldCheckpoints: [await checkpoint(half)] }),
  sealCase('emptied', 'A held checkpoint exposes an emptied archive.', 'LEDGER_TRUNCATED', { archive: '', keys, heldCheckpoints: [await checkpoint(half)] }),
  sealCase('rewritten-and-sealed', "Only a held checkpoint exposes a rewrite by the key's owner.", 'LEDGER_CHECKPOINT_MISMATCH', { archive: text(rewritten), keys, checkpoints: await checkpoint(rewritten), heldCheckpoints: [await checkpoint(half)] }),
  sealCase('held-from-another-log', 'All checkpoints name one log.', 'LEDGER_ORIGIN_MISMATCH', { archive: text(two), keys, checkpoints: await checkpoint(two), heldCheckpoints: [await checkpoint(two, logKey, 'ledger.example/other')] }),
  sealCase('held-event', "An event's hash commits to every event before it.", verdict(two, { completeSize: 6 }), { archive: text(two), heldEvents: [receipt] }),
  sealCase('held-event-cut', 'The held event is gone.', 'LEDGER_TRUNCATED', { archive: text(half), heldEvents: [receipt] }),
  sealCase('held-event-rewritten', 'Another event has its place.', 'LEDGER_HELD_EVENT_MISMATCH', { archive: text(rewritten), heldEvents: [receipt] }),
];
