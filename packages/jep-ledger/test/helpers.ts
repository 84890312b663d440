import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { entryEvents } from '../src/internal.js';
import { AppendOnlyEventArchive, generateKey, JEPEvent } from '../src/node/index.js';

export const key = await generateKey('EdDSA');
export const keys = [key.publicKey];

/** A path in a folder that is removed after the test. */
export function tempPath(name = 'events.jsonl') {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'jep-ledger-')));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, name);
}

/** The three events of one finished call. */
export const call = (metadata = {}, tool_name = 'docs.search') =>
  entryEvents({ actor: 'agent', tool_name, metadata });

/** An archive whose storage is released after the test, whatever state it is in. */
export async function open(source, options?) {
  const archive = await AppendOnlyEventArchive.open(source, options);
  onTestFinished(() => archive.close().catch(() => {}));
  return archive;
}

export async function writeCalls(source, count, options?) {
  const archive = await open(source, options);
  const groups = await Promise.all(Array.from({ length: count }, (_, n) => archive.appendGroup(call({ n }))));
  await archive.close();
  return groups.flat();
}

/** Links events into a chain, as someone without the log key could. */
export function rechain(events) {
  const chain = [];
  for (const [sequence, event] of events.entries()) {
    chain.push(JEPEvent.create({ ...event, sequence, prev_hash: chain.at(-1)?.event_hash ?? null }));
  }
  return chain;
}

export const toText = (events) => events.map((event) => `${JEPEvent.toLine(event)}\n`).join('');
export const readText = (path) => readFileSync(path, 'utf8');
export const readLines = (path) => readText(path).split('\n').slice(0, -1);
export const storedEvents = (path) => readLines(path).map(JEPEvent.fromLine);
export const located = ({ findings }) => findings.map(({ code, line }) => [code, line]);

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

export function codeOf(action) {
  try {
    action();
  } catch (error) {
    return error.code ?? error;
  }
}
