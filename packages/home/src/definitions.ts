// The definitions that a home's guards have seen, in one file for each server. No call is decided by them: they let
// the owner pin what a server said, and see later what it has changed.
import { existsSync } from 'node:fs';
import type { JsonObject } from '@actect/core';
import { isDigest, isJsonObject } from '@actect/core/internal';
import { SESSION_ACTIONS } from '@actect/mcp-bind';
import type { Sighting } from '@actect/mcp-bind/internal';
import { createFolder, malformedFile, readTextFile, replaceFile } from './files.js';
import type { Home } from './home.js';
import { recordPath, withLock } from './records.js';

const VERSION = 1;
const WHAT = 'the kept definitions';
const MAX_ACTIONS = 10_000;
const MAX_ACTION_LENGTH = 512;
/** Each kind has room of its own, so that a server cannot push out what was pinned by listing ever more. */
const MAX_BYTES = { pinned: 2 * 1024 * 1024, latest: 2 * 1024 * 1024, earlier: 1024 * 1024 };
/** What a definition's digest and punctuation take in the file. */
const ENTRY_BYTES = 50;

export interface SeenDefinitions {
  /**
   * By action, the digest that was last seen, or two for a tool that the server listed in two ways. The server's
   * instructions are under `mcp.session.initialize`.
   */
  readonly latest: ReadonlyMap<string, readonly string[]>;
  /** Whether a whole list has been seen, so that a tool which `latest` lacks was not in it. */
  readonly hasWholeList: boolean;
  /** The digests that a mandate was made to pin, oldest first. */
  readonly pinned: readonly string[];
  /** By digest, oldest first. One for which there was no room is missing. */
  readonly definitions: ReadonlyMap<string, JsonObject>;
}

const NOTHING_SEEN: SeenDefinitions = {
  latest: new Map(),
  hasWholeList: false,
  pinned: [],
  definitions: new Map(),
};

/** What the home's guards, and `grant --pin`, last saw of the server with this audience. */
export function lastSeen(home: Home, audience: string): SeenDefinitions {
  const path = recordPath(home.definitionsPath, audience);
  if (!existsSync(path)) return NOTHING_SEEN;
  const text = readTextFile(path, WHAT);
  const damaged = () =>
    malformedFile(path, WHAT, 'it is damaged; remove it, and the guards will write it anew');
  let file: JsonObject;
  try {
    file = { ...JSON.parse(text) };
  } catch {
    throw damaged();
  }
  const { version, latest, hasWholeList, pinned, definitions } = file;
  if (typeof version === 'number' && version > VERSION)
    throw malformedFile(path, WHAT, `it has version ${version}, which needs a later actect`);
  const isDigests = (list: unknown): list is string[] => Array.isArray(list) && list.every(isDigest);
  if (version !== VERSION || !isJsonObject(latest) || !isJsonObject(definitions) || !isDigests(pinned))
    throw damaged();
  if (!Object.values(latest).every(isDigests) || !Object.values(definitions).every(isJsonObject))
    throw damaged();
  return {
    latest: new Map(Object.entries(latest as Record<string, string[]>)),
    hasWholeList: hasWholeList === true,
    pinned,
    definitions: new Map(Object.entries(definitions as Record<string, JsonObject>)),
  };
}

/** Adds to what is kept of a server. `pinned` names definitions, new or kept, that a mandate now pins. */
export function keepDefinitions(
  home: Home,
  audience: string,
  { sighting, pinned = [] }: { sighting?: Sighting; pinned?: readonly string[] },
): Promise<void> {
  return write(home, audience, { ...(sighting ? asSeen(sighting) : NOTHING_SEEN), pinned });
}

/** Keeps what one guard sees, without ever holding up a call or failing one. */
export class DefinitionKeeper {
  readonly #home: Home;
  readonly #audience: string;
  readonly #onError: (error: unknown) => void;
  #unwritten: SeenDefinitions | undefined;
  #writing: Promise<void> = Promise.resolve();

  constructor(home: Home, audience: string, onError: (error: unknown) => void) {
    this.#home = home;
    this.#audience = audience;
    this.#onError = onError;
  }

  readonly add = (sighting: Sighting): void => {
    const isQueued = this.#unwritten !== undefined;
    this.#unwritten = merge(this.#unwritten ?? NOTHING_SEEN, asSeen(sighting));
    if (!isQueued) this.#writing = this.#writing.then(() => this.#flush()).catch(this.#onError);
  };

  /** Resolves when all that was added is written. */
  drained(): Promise<void> {
    return this.#writing;
  }

  #flush(): Promise<void> {
    const news = this.#unwritten as SeenDefinitions;
    this.#unwritten = undefined;
    return write(this.#home, this.#audience, news);
  }
}

async function write(home: Home, audience: string, news: SeenDefinitions): Promise<void> {
  const changedText = () => {
    const kept = lastSeen(home, audience);
    const text = format(merge(kept, news));
    return text === format(kept) ? undefined : text;
  };
  if (changedText() === undefined) return;
  const path = recordPath(home.definitionsPath, audience);
  createFolder(home.definitionsPath);
  await withLock(path, () => {
    // Another guard may have written while this one waited.
    const text = changedText();
    if (text !== undefined) replaceFile(path, text);
  });
}

function format({ latest, hasWholeList, pinned, definitions }: SeenDefinitions): string {
  const file = {
    version: VERSION,
    hasWholeList,
    // A server that lists the same tools in another order has changed nothing.
    latest: Object.fromEntries([...latest].sort(([left], [right]) => (left < right ? -1 : 1))),
    pinned,
    definitions: Object.fromEntries(definitions),
  };
  return `${JSON.stringify(file)}\n`;
}

export function asSeen({ definitions, digests, isWholeList }: Sighting): SeenDefinitions {
  const isUsable = ([action, list]: [string, readonly string[]]) =>
    action.length <= MAX_ACTION_LENGTH && list.every(isDigest);
  return {
    latest: new Map([...digests].filter(isUsable)),
    hasWholeList: isWholeList,
    pinned: [],
    definitions: new Map(
      definitions.filter((each) => isDigest(each.digest)).map((each) => [each.digest, each.value]),
    ),
  };
}

function merge(kept: SeenDefinitions, news: SeenDefinitions): SeenDefinitions {
  const stays = ([action]: [string, unknown]) => !news.hasWholeList || action === SESSION_ACTIONS.initialize;
  const latest = new Map([...[...kept.latest].filter(stays), ...news.latest]);
  for (const action of [...latest.keys()].slice(MAX_ACTIONS + 1)) latest.delete(action);
  const all = new Map([...kept.definitions, ...news.definitions]);

  const chosen = new Set<string>();
  const choose = (digests: readonly string[], maxBytes: number) => {
    let room = maxBytes;
    for (const each of digests) {
      if (chosen.has(each) || !all.has(each)) continue;
      const bytes = Buffer.byteLength(JSON.stringify(all.get(each))) + ENTRY_BYTES;
      if (bytes > room) continue;
      room -= bytes;
      chosen.add(each);
    }
  };
  const everPinned = [...kept.pinned.filter((each) => !news.pinned.includes(each)), ...new Set(news.pinned)];
  choose(everPinned.toReversed(), MAX_BYTES.pinned);
  const pinned = everPinned.filter((each) => chosen.has(each));
  choose([...latest.values()].flat().sort(), MAX_BYTES.latest);
  choose([...all.keys()].reverse(), MAX_BYTES.earlier);
  return {
    latest,
    hasWholeList: kept.hasWholeList || news.hasWholeList,
    pinned,
    definitions: new Map([...all].filter(([each]) => chosen.has(each))),
  };
}
