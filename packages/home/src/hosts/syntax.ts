// A host's file as a tree that knows where each value stands in the text, so that an edit touches nothing else.
import { type JSONPath, type JSONVisitor, printParseErrorCode, visit } from 'jsonc-parser';
import { type AST, parseTOML, ParseError as TomlError } from 'toml-eslint-parser';
import { CURLY_QUOTE, RETYPE_QUOTES } from '../quotes.js';
import type { Host } from './hosts.js';

export interface Tree {
  /** Offsets in the text. They mean nothing for a TOML table that is not inline, whose members may stand apart. */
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
export function parseSyntax(text: string, { syntax, lists }: Host): Tree {
  // A space in place of a byte order mark keeps every offset true.
  const unmarked = text.replace(/^\ufeff/, ' ');
  return syntax === 'json' ? parseJson(unmarked, lists) : parseToml(unmarked);
}

/** The tree holds only what lies on the way to `lists`, or in them. The rest may be megabytes of a host's history. */
function parseJson(text: string, lists: Host['lists']): Tree {
  const top: Tree[] = [];
  /** The objects and arrays that are open. One that is left out of the tree is `undefined`. */
  const open: (Growing | undefined)[] = [{ start: 0, end: 0, items: top }];
  let member = { name: '', keyStart: 0 };
  function add(tree: Growing): Growing {
    const parent = open.at(-1);
    parent?.items?.push(tree);
    // Of two members with one name the last counts, as it does for the host.
    parent?.members?.set(member.name, Object.assign(tree, { keyStart: member.keyStart }));
    return tree;
  }
  const leadsToList = (path: JSONPath) =>
    lists.some((list) => list.every((step, depth) => step === '*' || step === (path[depth] ?? step)));
  const begin = (start: number, path: () => JSONPath, content: () => Partial<Growing>) =>
    void open.push(open.at(-1) && leadsToList(path()) ? add({ start, end: start, ...content() }) : undefined);
  function end(offset: number): void {
    const tree = open.pop();
    if (tree) tree.end = offset + 1;
  }
  const visitor: JSONVisitor = {
    onObjectBegin: (start, _length, _line, _column, path) =>
      begin(start, path, () => ({ members: new Map() })),
    onArrayBegin: (start, _length, _line, _column, path) => begin(start, path, () => ({ items: [] })),
    onObjectEnd: end,
    onArrayEnd: end,
    onObjectProperty(name, keyStart) {
      member = { name, keyStart };
    },
    onLiteralValue: (value, start, length) => void add({ start, end: start + length, value }),
    onError(code, offset) {
      throw syntaxError(text, offset, printParseErrorCode(code).replace(/\B[A-Z]/g, ' $&'));
    },
  };
  visit(text, visitor, { allowTrailingComma: true, allowEmptyContent: true });
  const [root = table()] = top;
  if (!root.members) throw new Error('it should hold one JSON object, in { and }');
  return root;
}

type Growing = Omit<Tree, 'end' | 'items'> & { end: number; items?: Tree[] };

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
  if (node.type === 'TOMLInlineTable') return addPairs({ ...table(), start, end }, node.body, false);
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
