import { Buffer } from 'node:buffer';
import { hash } from 'node:crypto';
import { exportVerifierKey, signCheckpoint } from '@actect/jep-ledger';
import { signNote } from '@actect/jep-ledger/tlog';
import type { Recipe } from '../types.js';
import { NOW, testKey } from './fixtures.js';
import { logKey, ORIGIN, otherKey, topic } from './jep-ledger-parts.js';

const tree = { origin: ORIGIN, size: 13, rootHash: hash('sha256', 'a tree of 13 leaves', 'hex') };
const { note } = await signCheckpoint(tree, logKey);
const TEXT = note.slice(0, note.indexOf('\n\n') + 1);

/** A witness's verifier key, and a maker of its signature lines. `keyOf` lets two names share a key. */
async function witness(name: string, { keyOf = name, type = 0x04 } = {}) {
  const key = await testKey(`witness ${keyOf}`, 'EdDSA');
  const typed = Buffer.concat([Buffer.of(type), Buffer.from(key.publicKey.jwk.x, 'base64url')]);
  const id = hash('sha256', Buffer.concat([Buffer.from(`${name}\n`), typed]), 'buffer').subarray(0, 4);
  const line = (...parts: Uint8Array[]) =>
    `\u2014 ${name} ${Buffer.concat([id, ...parts]).toString('base64')}\n`;
  return {
    vkey: `${name}+${id.toString('hex')}+${typed.toString('base64')}`,
    signPlainly: async () => line(await key.sign(Buffer.from(TEXT))),
    async cosign({ time = BigInt(NOW), stated = time, text = TEXT }: Terms = {}) {
      const stamp = Buffer.alloc(8);
      stamp.writeBigUInt64BE(stated);
      return line(stamp, await key.sign(Buffer.from(`cosignature/v1\ntime ${time}\n${text}`)));
    },
  };
}

type Terms = { time?: bigint; stated?: bigint; text?: string };

const [a, b, c] = [await witness('a.example'), await witness('b.example'), await witness('c.example')];
const [byA, byB, byC] = [await a.cosign(), await b.cosign(), await c.cosign()];
const twin = await witness('twin.example', { keyOf: 'a.example' });
const impostor = await witness('a.example', { keyOf: 'impostor' });
const noteKey = await witness('a.example', { type: 0x01 });

const logLine = (key = logKey, name = ORIGIN) => `log ${exportVerifierKey({ name, key: key.publicKey })}`;
const LOG = logLine();
const WITNESSES = [`witness A ${a.vkey}`, `witness B ${b.vkey}`, `witness C ${c.vkey}`];
const lines = (...all: string[]) => all.map((line) => `${line}\n`).join('');
const under = (rules: string[], ...signatures: string[]) => ({
  policy: lines(LOG, ...WITNESSES, ...rules),
  note: note + signatures.join(''),
});
const byAUnder = (...policy: string[]) => ({ policy: lines(...policy), note: note + byA });
const witnessedBy = (...names: string[]) => ({
  ...tree,
  cosignatures: names.map((name) => ({ name: `${name}.example`, time: NOW })),
});
const witnessedAt = (time: number) => ({ ...tree, cosignatures: [{ name: 'a.example', time }] });

const ONLY_A = ['quorum A'];
const TWO = ['group two 2 A B C', 'quorum two'];
const NESTED = ['group either any A B', 'group both all either C', 'quorum both'];
const extended = `${TEXT}extension\n`;
const extendedNote = await signNote(extended, { name: ORIGIN, key: logKey });

const cosignature = topic('cosignature', 'verifyWitnessed', 'c2sp.org/tlog-cosignature');
const policy = topic('policy', 'verifyWitnessed', 'c2sp.org/tlog-policy');
const MALFORMED = 'LEDGER_POLICY_MALFORMED';

// biome-ignore format: one case a line reads as a table
export const witnessRecipes: Recipe[] = [
  cosignature('cosigned', 'It covers a header, the time and the text of the checkpoint.', witnessedBy('a'), under(ONLY_A, byA)),
  cosignature('unknown-witness', 'A line by a key that the policy lacks is ignored.', witnessedBy('a'), under(ONLY_A, await impostor.cosign(), byA)),
  cosignature('time-past-32-bits', 'The time has 64 bits.', witnessedAt(2 ** 32 + 1), under(ONLY_A, await a.cosign({ time: 2n ** 32n + 1n }))),
  cosignature('extension-line', 'Further lines of the checkpoint are cosigned too.', witnessedBy('a'), { ...under(ONLY_A), note: extendedNote + (await a.cosign({ text: extended })) }),
  cosignature('time-past-63-bits', 'The time is at most 2^63 - 1.', 'LEDGER_NOTE_SIGNATURE', under(ONLY_A, await a.cosign({ time: 2n ** 63n }))),
  cosignature('time-changed', 'The signature covers the time.', 'LEDGER_NOTE_SIGNATURE', under(ONLY_A, await a.cosign({ stated: BigInt(NOW + 1) }))),
  cosignature('other-checkpoint', 'The line was made for another size.', 'LEDGER_NOTE_SIGNATURE', under(ONLY_A, await a.cosign({ text: TEXT.replace('\n13\n', '\n12\n') }))),
  cosignature('plain-signature', "A note's own kind of signature has no header and no time.", 'LEDGER_NOTE_SIGNATURE', under(ONLY_A, await a.signPlainly())),
  cosignature('bad-beside-quorum', 'One bad line by a listed witness refuses the note.', 'LEDGER_NOTE_SIGNATURE', under(ONLY_A, byA, await b.cosign({ stated: 1n }))),
  cosignature('same-name-other-key', 'A witness is known by its name and its id.', 'LEDGER_QUORUM_UNMET', under(ONLY_A, await impostor.cosign())),
  cosignature('id-of-a-note-key', 'The id is a hash over the type 0x04, not 0x01.', 'LEDGER_QUORUM_UNMET', under(ONLY_A, await noteKey.cosign())),
  cosignature('without-the-log', "A cosignature does not stand in for the log's signature.", 'LEDGER_NOTE_UNKNOWN_KEY', { ...under(ONLY_A), note: `${TEXT}\n${byA}` }),

  policy('threshold-met', 'Two of the three cosigned.', witnessedBy('a', 'c'), under(TWO, byC, byA)),
  policy('threshold-unmet', 'One of the three cosigned.', 'LEDGER_QUORUM_UNMET', under(TWO, byB)),
  policy('one-witness-twice', 'A witness counts once.', 'LEDGER_QUORUM_UNMET', under(TWO, byA, await a.cosign({ time: 1n }))),
  policy('nested-met', 'A group is a member like any other.', witnessedBy('b', 'c'), under(NESTED, byB, byC)),
  policy('nested-unmet', 'Two members of the inner group count as one.', 'LEDGER_QUORUM_UNMET', under(NESTED, byA, byB)),
  policy('outside-the-quorum', 'A witness that the quorum does not name adds nothing.', 'LEDGER_QUORUM_UNMET', under(ONLY_A, byB, byC)),
  policy('none', 'The predefined name asks for no cosignature.', witnessedBy(), under(['quorum none'])),
  policy('layout', 'Comments, empty lines, tabs and URLs are allowed.', witnessedBy('a'), byAUnder(' # A comment', '', `${LOG} https://log.example`, `\twitness\tA  ${a.vkey} https://a.example/ `, 'quorum A')),
  policy('any-listed-log', 'One of the logs is enough.', witnessedBy('a'), byAUnder(logLine(otherKey, 'other.example'), LOG, ...WITNESSES, ...ONLY_A)),
  policy('unlisted-log', 'No listed log signed.', 'LEDGER_NOTE_UNKNOWN_KEY', byAUnder(logLine(otherKey), ...WITNESSES, ...ONLY_A)),
  policy('no-quorum', 'A policy has a quorum line.', MALFORMED, under([], byA)),
  policy('two-quorums', 'It has only one.', MALFORMED, under(['quorum A', 'quorum none'], byA)),
  policy('used-before-defined', 'A name is defined on an earlier line.', MALFORMED, under(['quorum two', 'group two 2 A B C'], byA, byB)),
  policy('name-twice', 'Witnesses and groups share their names.', MALFORMED, under(['group A any B', 'quorum A'], byA, byB)),
  policy('member-twice', 'A name is a member at most once.', MALFORMED, under(['group two 2 A A', 'quorum two'], byA)),
  policy('member-of-two-groups', 'That holds across groups.', MALFORMED, under(['group x any A', 'group y any A', 'group two 2 x y', 'quorum two'], byA)),
  policy('none-as-member', 'The predefined name is no member.', MALFORMED, under(['group g any none A', 'quorum g'], byA)),
  policy('threshold-zero', 'A threshold is at least one.', MALFORMED, under(['group g 0 A', 'quorum g'], byA)),
  policy('threshold-too-high', 'It is at most the number of members.', MALFORMED, under(['group g 2 A', 'quorum g'], byA)),
  policy('key-twice', 'One key under two names is one witness.', MALFORMED, under([`witness T ${twin.vkey}`, 'group two 2 A T', 'quorum two'], byA, await twin.cosign())),
  policy('log-key-twice', 'Nor may two logs have one key.', MALFORMED, under([logLine(logKey, 'other.example'), ...ONLY_A], byA)),
  policy('witness-with-a-note-key', "A witness's key has the type of a cosignature.", MALFORMED, byAUnder(LOG, `witness A ${noteKey.vkey}`, 'quorum A')),
  policy('unknown-keyword', 'There are four kinds of line.', MALFORMED, under(['require A', ...ONLY_A], byA)),
  policy('control-character', 'Tab and newline are the only ones, even in a comment.', MALFORMED, under(['# \u001b', ...ONLY_A], byA)),
];
