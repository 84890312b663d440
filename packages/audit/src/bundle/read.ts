import { identityOf } from '@actect/guard/internal';
import {
  type Checkpoint,
  decodeCheckpoint,
  JEPEvent,
  verifyCheckpoint,
  verifyEventProof,
} from '@actect/jep-ledger';
import { asRefusal } from '../errors.js';
import type { Reading } from '../reading/reading.js';
import type { FindingCode } from '../result.js';
import type { Source } from '../source.js';
import { type BundleHeader, MAX_BUNDLE_LINE_LENGTH, NEEDS_PROOF, readHeader, readItem } from './format.js';
import { needsProof, RangeChecker } from './range.js';

/** Checks each event against the bundle's checkpoint. Unlike a chain, a bundle can be read on past a bad line. */
export async function readBundle(
  reading: Reading,
  bytes: AsyncIterable<Uint8Array>,
  source: Source,
): Promise<void> {
  const { sourceState, take } = reading;
  const { notes } = reading.checks.context;
  const damage = (line: number, problem: unknown): undefined => {
    sourceState.verdict.intact = false;
    const site = { source: sourceState.index, line };
    const { code, message } =
      typeof problem === 'string' ? { code: '', message: problem } : asRefusal(problem);
    if (code.startsWith('LEDGER_')) notes.error(code as FindingCode, site, message);
    else notes.report('error', 'AUDIT_BUNDLE_MALFORMED', site, message, code || undefined);
  };
  const attempt = <Value>(line: number, read: () => Value | string): Value | undefined => {
    try {
      const value = read();
      return typeof value === 'string' ? damage(line, value) : value;
    } catch (error) {
      return damage(line, error);
    }
  };

  let opened: { header: BundleHeader; head: Checkpoint; range?: RangeChecker } | undefined;
  let [items, next, end] = [0, 0, 1];
  /** Reports the events of the range that should have come before this sequence. */
  const checkGap = (sequence: number, line: number) => {
    const { start = 0, end = 0 } = opened?.header.range ?? {};
    const [from, to] = [Math.max(next, start), Math.min(sequence, end)];
    if (from >= to) return;
    sourceState.verdict.intact = false;
    notes.error(
      'AUDIT_BUNDLE_GAP',
      { source: sourceState.index, line },
      `the period lacks its events ${from} to ${to - 1}`,
    );
  };
  for await (const { text, line } of linesOf(bytes)) {
    if (text === undefined) return damage(line, `a line is longer than ${MAX_BUNDLE_LINE_LENGTH} characters`);
    end = line + 1;
    if (!opened) {
      const header = attempt(line, () => readHeader(text));
      const head = header && attempt(line, () => decodeCheckpoint(header.checkpoint));
      for (const code of header?.range ? (['PERIOD'] as const) : (['SELECTION', 'SHARED_BUDGETS'] as const))
        notes.caveat(code);
      if (!header || !head) return;
      if (header.range) sourceState.verdict.range = { start: header.range.start, end: header.range.end };
      opened = { header, head, range: header.range && new RangeChecker(header.range, head) };
      sourceState.scope = header.mandate && identityOf(header.mandate);
      await checkSeal(reading, head, line);
      continue;
    }
    items++;
    const { head, header, range } = opened;
    const item = attempt(line, () => readItem(text));
    const event =
      item &&
      attempt(line, () => {
        const read = JEPEvent.fromLine(item.event);
        if (item.proof) verifyEventProof({ event: read, path: item.proof }, head);
        else if (needsProof(read.sequence, header.range)) return NEEDS_PROOF;
        return read.sequence < next ? 'the event is repeated, or out of order' : read;
      });
    if (!event) continue;
    const fault = range?.add(event, item.proof);
    if (fault) damage(line, fault);
    checkGap(event.sequence, line);
    next = event.sequence + 1;
    sourceState.verdict.events++;
    await take(event, line, (ect) => item.request ?? source.readRequest?.(ect));
  }
  checkGap(Number.POSITIVE_INFINITY, end);
  if (opened && items !== opened.header.events) {
    damage(end, `the header counts ${opened.header.events} events, and the bundle has ${items}`);
  }
}

async function checkSeal(
  { checks, sourceState, witnessing, begin }: Reading,
  head: Checkpoint,
  line: number,
): Promise<void> {
  const { notes } = checks.context;
  const { verdict } = sourceState;
  const { log, held } = begin(head.origin);
  const site = { source: sourceState.index, line };
  const verify = (note: string, subject: string) =>
    verifyCheckpoint(note, log.keys, { origin: verdict.origin }).catch((error) => {
      const { code, message } = asRefusal(error);
      notes.error(code as FindingCode, site, `${subject}: ${message}`);
    });

  const own = log.keys.length > 0 ? await verify(head.note, "the bundle's checkpoint") : undefined;
  if (own) verdict.sealed = { size: own.size, rootHash: own.rootHash, kid: own.kid };
  const sameTree = [head.note];
  for (const note of held) {
    const other = await verify(note, 'a held checkpoint');
    if (other && other.size !== head.size) notes.caveat('HELD_CHECKPOINTS');
    else if (other && other.rootHash !== head.rootHash) {
      verdict.complete = { status: 'contradicted' };
      notes.error(
        'LEDGER_CHECKPOINT_MISMATCH',
        site,
        'the bundle is from another history than a checkpoint held elsewhere',
      );
    } else if (other) sameTree.push(note);
  }
  await witnessing?.gather(sameTree, log);
}

/** The lines that are not blank. One that is too long has no text, and is the last. */
async function* linesOf(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<{ text?: string; line: number }> {
  const decoder = new TextDecoder();
  let line = 1;
  let rest = '';
  for await (const chunk of bytes) {
    const pieces = decoder.decode(chunk, { stream: true }).split('\n');
    const last = pieces.pop() as string;
    for (const piece of pieces) {
      const text = (rest + piece).trim();
      if (text) yield { text, line };
      rest = '';
      line++;
    }
    rest += last;
    if (rest.length > MAX_BUNDLE_LINE_LENGTH) return yield { line };
  }
  const text = (rest + decoder.decode()).trim();
  if (text) yield { text, line };
}
