// A host's file as a tree that knows where each value stands in the text, so that an edit touches nothing else.
import { type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { type AST, parseTOML, ParseError as TomlError } from 'toml-eslint-parser';
import { CURLY_QUOTE, RETYPE_QUOTES } from '../quotes.js';
import type { Host } from './hosts.js';

export interface Tree {
  /** Offsets in the text. They mean nothing for a TOML table, whose members may stand apart. */
  readonly start: number;
  readonly end: number;
  /** Set for a string, a number or a boolean. */
  readonly value?: unknown;
  readonly items?: readonly Tree[];
  readonly members?: Map<string, Tree>;
  /** Where the name of this member begins. */
  readonly keyStart?: number;
  /** Whether the next member would follow on a new line with no comma, as under a TOML header. */
  readonly endsLine?: boolean;
}

/** An error gives the line and quotes nothing of it, since it may hold a secret. */
export function parseSyntax(text: string, syntax: Host['syntax']): Tree {
  // A space in place of a byte order mark keeps every offset true.
  const unmarked = text.replace(/^\ufeff/, ' ');
  return syntax === 'json' ? parseJson(unmarked) : parseToml(unmarked);
}

function parseJson(text: string): Tree {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = errors;
  if (first) {
    const problem = printParseErrorCode(first.error).replace(/\B[A-Z]/g, ' $&');
    throw syntaxError(text, first.offset, problem);
  }
  if (root && root.type !== 'object') throw new Error('it should hold one JSON object, in { and }');
  return root ? fromJson(root) : table();
}

function fromJson({ type, offset, length, value, children = [] }: Node): Tree {
  const span = { start: offset, end: offset + length };
  if (type === 'array') return { ...span, items: children.map(fromJson) };
  if (type !== 'object') return { ...span, value };
  // Of two members with one name the last counts, as it does for the host.
  const members = children.map((property): [string, Tree] => {
    const [key, member] = property.children as [Node, Node];
    return [key.value, { ...fromJson(member), keyStart: key.offset }];
  });
  return { ...span, members: new Map(members) };
}

function parseToml(text: string): Tree {
  const root = table();
  try {
    for (const node of parseTOML(text, { tomlVersion: '1.1' }).body[0].body) {
      if (node.type === 'TOMLKeyValue') addPairs(root, [node], true);
      else addPairs(tableAt(root, node.resolvedKey.map(String)), node.body, true);
    }
  } catch (error) {
    throw error instanceof TomlError ? syntaxError(text, error.index, error.message) : error;
  }
  return root;
}

function addPairs(parent: Tree, pairs: readonly AST.TOMLKeyValue[], endsLine: boolean): Tree {
  for (const { key, value } of pairs) {
    const names = key.keys.map((part) => (part.type === 'TOMLBare' ? part.name : part.value));
    const member = { ...fromToml(value), keyStart: key.range[0], endsLine };
    tableAt(parent, names.slice(0, -1)).members?.set(names.at(-1) as string, member);
  }
  return parent;
}

function fromToml(node: AST.TOMLContentNode): Tree {
  const [start, end] = node.range;
  if (node.type === 'TOMLArray') return { start, end, items: node.elements.map(fromToml) };
  if (node.type === 'TOMLInlineTable') return addPairs(table(), node.body, false);
  return { start, end, value: node.value };
}

function tableAt(root: Tree, names: readonly string[]): Tree {
  return names.reduce((parent, name) => {
    const child = parent.members?.get(name) ?? table();
    parent.members?.set(name, child);
    return child;
  }, root);
}

function table(): Tree {
  return { start: 0, end: 0, members: new Map() };
}

function syntaxError(text: string, offset: number, problem: string): Error {
  const line = text.slice(0, offset).split('\n').length;
  return new Error(`line ${line}: ${problem.toLowerCase()}${adviceOn(text.slice(offset, offset + 1))}`);
}

/** What comes along when text is copied from a page, and is hard to see. */
function adviceOn(character: string): string {
  if (CURLY_QUOTE.test(character)) return `; ${RETYPE_QUOTES}`;
  if (character === '\u00a0') return '; it holds no-break spaces, so type those spaces again';
  return character === '`' ? '; remove the ``` lines around it' : '';
}

/** A string as both JSON and TOML read it. Only TOML forbids a bare DEL. */
export function literal(word: string): string {
  return JSON.stringify(word).replaceAll('\u007f', '\\u007f');
}
