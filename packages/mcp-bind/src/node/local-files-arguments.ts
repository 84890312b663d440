// A mandate need not say which arguments are paths, or what a tool does with them. This file judges by names.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { fileURLToPath } from 'node:url';
import type { JsonValue } from '@actect/core';
import type { FactQuery } from '@actect/guard/internal';
import { toolName } from '../wire/actions.js';

/** What a tool may do to all that lies below a folder that it is given. */
export type Reach = 'nothing' | 'names' | 'contents' | 'place';

const words = (list: string) => new Set(list.split(' '));

/** The tools of @modelcontextprotocol/server-filesystem that go down a tree, and read no file on the way. */
const NAME_WALKERS = words('directory_tree search_files');
const MOVERS = words('move mv rename copy cp');
const DESCENDERS = words(
  'recursive recursively tree walk search find grep glob scan index delete remove rm rmdir ' +
    'archive compress zip tar extract unzip upload sync backup chmod chown',
);
const PATH_WORDS = words(
  'path paths filepath filepaths pathname file files filename filenames dir dirs directory directories ' +
    'folder folders source sources src destination dest dst target root cwd location',
);
/** What is written to a file or sought in one. It may well mention a path. */
const TEXT_ARGUMENTS = words('content edits excludePatterns');
/** How the names of arguments end that hold words. A search for "/tmp" does not search that folder. */
const TEXT_WORDS = words(
  'query queries q search term terms keyword keywords text message title description comment body subject ' +
    'prompt question observation observations contents',
);
const SEARCHERS = words('search find grep');
/** What tools work on that is no file, as in `search_nodes` and `delete_entities`. */
const RECORD_WORDS = words(
  'node nodes entity entities relation relations observation observations memory memories graph issue issues ' +
    'ticket tickets comment comments message messages mail email emails event events row rows record records web',
);

/** A string in a call that a server might take for a path. */
export interface Mention {
  /** The call's argument in which it stands. */
  readonly argument: string;
  readonly text: string;
  readonly reach: Reach;
  /** Whether a rule or the argument's name says that it is a path. */
  readonly isPath: boolean;
}

export function reachOf({ action, arguments: args }: FactQuery): Reach {
  const tool = toolName(action) ?? '';
  if (NAME_WALKERS.has(tool)) return 'names';
  if (hasWordOf(tool, MOVERS)) return 'place';
  return hasWordOf(tool, DESCENDERS) || args.recursive ? 'contents' : 'nothing';
}

/** Every possible path in a call, in every spelling that a server might give it. */
export function possiblePaths(query: FactQuery): Mention[] {
  const tool = toolName(query.action) ?? '';
  const toolReach = reachOf(query);
  const isAboutRecords =
    hasWordOf(tool, RECORD_WORDS) && !hasWordOf(tool, PATH_WORDS) && !query.arguments.recursive;
  // This tool only matches its pattern against the names below its path. Another's may name files anywhere.
  const isSkipped = (name: string) =>
    TEXT_ARGUMENTS.has(name) || (name === 'pattern' && tool === 'search_files');
  const isWords = (name: string) =>
    TEXT_WORDS.has(wordsOf(name).at(-1) ?? '') || (/pattern|regex/i.test(name) && hasWordOf(tool, SEARCHERS));

  const found = new Map<string, Mention>();
  const add = (mention: Mention) => found.set(`${mention.reach} ${mention.isPath} ${mention.text}`, mention);
  const visit = (value: JsonValue, name: string, argument: string): void => {
    if (isSkipped(name)) return;
    if (Array.isArray(value)) {
      for (const item of value) visit(item, name, argument);
    } else if (typeof value === 'object' && value !== null) {
      for (const [inner, member] of Object.entries(value)) visit(member, inner, argument);
    } else if (typeof value === 'string') {
      const isPath = hasWordOf(name, PATH_WORDS);
      if (!isPath && (!/[/\\]/.test(value) || (isAboutRecords && isWords(name)))) return;
      const reach = !isPath && (isAboutRecords || isWords(name)) ? 'nothing' : toolReach;
      for (const written of new Set([value, value.trim().replace(/^["']|["']$/g, '')])) {
        for (const text of expand(written)) add({ argument, text, reach, isPath });
      }
    }
  };
  for (const [name, value] of Object.entries(query.arguments)) visit(value, name, name);
  for (const { argument, path } of query.paths) add({ argument, text: path, reach: toolReach, isPath: true });
  return [...found.values()];
}

function expand(text: string): string[] {
  if (/^~($|[/\\])/.test(text)) return [join(homedir(), text.slice(1))];
  // A URL parser drops tabs and line breaks, and control characters at the start.
  if (!/^[\p{Cc} ]*file:/iu.test(text.replace(/[\t\n\r]/g, ''))) return [text];
  // What a server does that cuts off the scheme and asks no more, or only decodes.
  const cut = text.replace(/^file:(\/\/[^/]*)?/i, '');
  const cuts = [cut, percentDecode(cut), percentDecode(cut.replace(/[?#].*/s, ''))];
  try {
    return [fileURLToPath(text), ...cuts];
  } catch {
    return cuts;
  }
}

function hasWordOf(name: string, vocabulary: ReadonlySet<string>): boolean {
  return wordsOf(name).some((word) => vocabulary.has(word));
}

function wordsOf(name: string): string[] {
  return name.split(/[^A-Za-z]+|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
}
