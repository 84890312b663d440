// A mandate need not say which arguments are paths, or what a tool does with them. This file judges by names.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { JsonValue } from '@actect/core';
import type { FactQuery } from '../guard/options.js';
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

export function reachOf({ action, arguments: args }: FactQuery): Reach {
  const tool = toolName(action) ?? '';
  if (NAME_WALKERS.has(tool)) return 'names';
  if (hasWordOf(tool, MOVERS)) return 'place';
  return hasWordOf(tool, DESCENDERS) || args.recursive ? 'contents' : 'nothing';
}

/** Every string in a call that a server might take for a path, in every spelling that it might give it. */
export function possiblePaths({ action, arguments: args, paths }: FactQuery): Set<string> {
  // This tool only matches its pattern against the names below its path. Another's may name files anywhere.
  const isText = (name: string) =>
    TEXT_ARGUMENTS.has(name) || (name === 'pattern' && toolName(action) === 'search_files');
  const found = new Set(paths.map(({ path }) => path));
  const visit = (value: JsonValue, isNamedAsPath: boolean): void => {
    if (Array.isArray(value)) {
      for (const item of value) visit(item, isNamedAsPath);
    } else if (typeof value === 'object' && value !== null) {
      for (const [name, member] of Object.entries(value)) {
        if (!isText(name)) visit(member, hasWordOf(name, PATH_WORDS));
      }
    } else if (typeof value === 'string' && (isNamedAsPath || /[/\\]/.test(value))) {
      found.add(expand(value)).add(expand(value.trim().replace(/^["']|["']$/g, '')));
    }
  };
  visit(args, false);
  return found;
}

function expand(text: string): string {
  if (/^~($|[/\\])/.test(text)) return join(homedir(), text.slice(1));
  if (!/^file:/i.test(text)) return text;
  try {
    return fileURLToPath(text);
  } catch {
    // What a server does that cuts off the scheme and asks no more.
    return text.replace(/^file:(\/\/[^/]*)?/i, '');
  }
}

function hasWordOf(name: string, vocabulary: ReadonlySet<string>): boolean {
  return name.split(/[^A-Za-z]+|(?<=[a-z])(?=[A-Z])/).some((word) => vocabulary.has(word.toLowerCase()));
}
