// The receipts that a caller keeps, one token a line. A full disk can take only the start of a line, which is then "torn".
import { closeSync, fstatSync, openSync, readSync, writeFileSync } from 'node:fs';
import { splitMandate } from '@actect/act';
import { LineSplitter } from '@actect/jep-ledger/internal';
import { codeOf } from './errors.js';
import { chunksOf, decodeText, malformedFile, OWNER_ONLY_FILE, writing } from './files.js';

const WHAT = 'the receipts file';
/** Receipts may also be pasted on one line. This is well within what one string can hold. */
const MAX_LINE_BYTES = 256 * 1024 * 1024;

/** How a guard's receipt begins: `{"typ"` in base64url. */
const START = 'eyJ0eXAi';
const BEFORE_START = new RegExp(`(?=${START})`);
/** An EdDSA or ES256 signature has 64 bytes, which are 86 characters. */
const WHOLE_TOKEN = /^ey[\w-]+\.[\w-]+\.[\w-]{86}/;
const START_OF_TOKEN = /^[\w-]+(?:\.[\w-]*){0,2}$/;

/** A torn line is ended and not cut off, because another process may be appending to the same file. */
export function appendReceipt(path: string, token: string): void {
  writing(path, () => {
    const descriptor = openSync(path, 'a+', OWNER_ONLY_FILE);
    try {
      const { size } = fstatSync(descriptor);
      const last = Buffer.from('\n');
      if (size > 0) readSync(descriptor, last, 0, 1, size - 1);
      writeFileSync(descriptor, `${last.toString() === '\n' ? '' : '\n'}${token}\n`);
    } finally {
      closeSync(descriptor);
    }
  });
}

/** Gives every whole receipt, and says which lines were torn. Any other damage is an error. The file may have any length. */
export function* readReceipts(path: string, note: (message: string) => void): Generator<string> {
  const tornLines = new Set<number>();
  let isEmpty = true;
  for (const [number, line] of linesOf(path)) {
    for (const piece of splitMandate(line).flatMap(separate)) {
      isEmpty = false;
      if (isWhole(piece)) yield piece;
      else if (isTorn(piece)) tornLines.add(number);
      else {
        const problem = `line ${number} is not a token; each token must stand whole on one line, with nothing around it`;
        throw malformedFile(path, WHAT, problem);
      }
    }
  }
  const [first] = tornLines;
  if (first !== undefined) {
    const others = tornLines.size > 1 ? `, and on ${tornLines.size - 1} more` : '';
    note(`${path}: skipped a receipt that was cut short, as by a full disk, on line ${first}${others}`);
  } else if (isEmpty) throw malformedFile(path, WHAT, 'it is empty');
}

/** The receipts of several files. It starts on each at once, so that a wrong name need not wait for a long audit. */
export function openReceipts(paths: readonly string[], note: (message: string) => void): Generator<string> {
  const files = paths.map((path) => readReceipts(path, note)).map((rest) => ({ first: rest.next(), rest }));
  return (function* () {
    for (const { first, rest } of files) {
      if (!first.done) yield first.value;
      yield* rest;
    }
  })();
}

function* linesOf(path: string): Generator<[number: number, text: string]> {
  const splitter = new LineSplitter(MAX_LINE_BYTES);
  try {
    for (const chunk of chunksOf(path, WHAT)) {
      for (const { number, bytes } of splitter.split(chunk)) yield [number, decodeText(bytes, path, WHAT)];
    }
  } catch (error) {
    if (codeOf(error) !== 'LEDGER_LINE_TOO_LONG') throw error;
    throw malformedFile(path, WHAT, `line ${splitter.lineNumber} is over ${MAX_LINE_BYTES} bytes`);
  }
  const last = splitter.unterminated();
  if (last) yield [last.number, decodeText(last.bytes, path, WHAT)];
}

/** Version 0.1.0 wrote the next receipt straight after a torn one, so a line can hold several. */
function separate(text: string): string[] {
  if (isWhole(text) && text.lastIndexOf(START, text.indexOf('.')) <= 0) return [text];
  return text.split(BEFORE_START).flatMap((piece) => {
    const token = WHOLE_TOKEN.exec(piece)?.[0];
    return token === undefined || token === piece ? [piece] : [token, piece.slice(token.length)];
  });
}

const isWhole = (text: string) => WHOLE_TOKEN.exec(text)?.[0] === text;

const isTorn = (text: string) =>
  START.startsWith(text) || (text.startsWith(START) && START_OF_TOKEN.test(text));
