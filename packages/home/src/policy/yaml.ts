// Reads YAML as plain data, and refuses what its author may have meant otherwise.
import {
  type Document,
  type ErrorCode,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  type Node,
  parseDocument,
  visit,
  type YAMLError,
} from 'yaml';
import { CURLY_QUOTE, isInCurlyQuotes, RETYPE_QUOTES } from '../quotes.js';

const QUOTE_IT = 'put it in quotes if it is text';
const INDENT_OR_QUOTE = 'check the indentation, and put text that holds ": " in quotes';

/** The parser names the rule of YAML that was broken. This says what usually mends it. */
const YAML_ADVICE: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'indent with spaces',
  BAD_INDENT: 'indent the members of one level alike, and close each bracket',
  BAD_DQ_ESCAPE: 'in double quotes a backslash begins an escape, so use single quotes or forward slashes',
  BAD_SCALAR_START: QUOTE_IT,
  TAG_RESOLVE_FAILED: QUOTE_IT,
  BLOCK_AS_IMPLICIT_KEY: INDENT_OR_QUOTE,
  MULTILINE_IMPLICIT_KEY: 'write each member as "name: value", with a space after the colon',
  DUPLICATE_KEY: 'name each member once; a list under a tool gives alternatives',
  MISSING_CHAR: 'look for a missing colon, comma, quote or bracket',
  UNEXPECTED_TOKEN: INDENT_OR_QUOTE,
};

function describeProblem({ code, message, linePos }: YAMLError, text: string): string {
  // The parser's own message is for programmers.
  if (code === 'MULTIPLE_DOCS')
    return `a second document begins on line ${linePos?.[0].line}; remove the "---"`;
  // A quote that was opened straight and closed curly is noticed only on a later line.
  const lines = text
    .split('\n')
    .slice(code === 'MISSING_CHAR' ? 0 : (linePos?.[0].line ?? 1) - 1, linePos?.[0].line);
  const isCurly = lines.some((line) => CURLY_QUOTE.test(line.replace(/#.*|\w’\w/g, '')));
  const advice = `${YAML_ADVICE[code] ?? 'it is not valid YAML'}${isCurly ? `; ${RETYPE_QUOTES}` : ''}`;
  return `${message.replace(/:\n.*/s, '')}; ${advice}`;
}

type Path = readonly PropertyKey[];

/** A file's data, and where each part of it was written. */
export interface YamlSource {
  readonly value: unknown;
  /** The line of the member at this path, or of the nearest one around it that the file has. */
  lineAt(path: Path): number;
  /** A plain value as it was written, such as `1.10`. */
  spellingAt(path: Path): string | undefined;
}

export function parseYaml(saved: string): unknown {
  return parseYamlSource(saved).value;
}

export function parseYamlSource(saved: string): YamlSource {
  // YAML 1.2 §5.4 counts a lone carriage return as a line break, and the parser does not.
  const text = saved.replace(/\r\n?/g, '\n');
  const document = parseDocument(text, { intAsBigInt: true, stringKeys: true, merge: true });
  const [problem] = [...document.errors, ...document.warnings];
  if (problem) throw new Error(describeProblem(problem, text));
  const lineOf = ({ range }: Node) => text.slice(0, range?.[0]).split('\n').length;
  visit(document, {
    Alias(_key, node) {
      if (node.resolve(document)) return;
      throw new Error(`on line ${lineOf(node)}, a value that begins with * is a reference; ${QUOTE_IT}`);
    },
    Scalar(_key, node, ancestors) {
      // A purpose is prose, which limits nothing.
      const member = ancestors.at(-1);
      const isWord = node.type === 'PLAIN' && !(isPair(member) && String(member.key) === 'purpose');
      if (isWord && typeof node.value === 'string' && isInCurlyQuotes(node.value)) {
        throw new Error(
          `on line ${lineOf(node)}, ${RETYPE_QUOTES}; if you mean them, put straight ones around them`,
        );
      }
      if (typeof node.value !== 'bigint' && typeof node.value !== 'number') return;
      const number = Number(node.value);
      const isExact = typeof node.value === 'bigint' ? Number.isSafeInteger(number) : Number.isFinite(number);
      // YAML reads 0755 as 755 or as 493, by its version, and its author may have meant the text.
      if (!isExact || /^[-+]?0\d/.test(node.source ?? '')) {
        throw new Error(`the number on line ${lineOf(node)} cannot be kept as it is written; ${QUOTE_IT}`);
      }
      node.value = number;
    },
  });
  return {
    value: document.toJS(),
    lineAt: (path) => lineOf(nodeNear(document, path)),
    spellingAt: (path) => (document.getIn(path, true) as { source?: string } | undefined)?.source,
  };
}

function nodeNear(document: Document, path: Path): Node {
  let value: unknown = document.contents;
  let nearest = value;
  for (const step of path) {
    const member = isMap(value)
      ? value.items.find(({ key }) => isScalar(key) && key.value === step)
      : undefined;
    value = isSeq(value) ? value.items[step as number] : member?.value;
    nearest = [member?.key, value, nearest].find(isNode);
  }
  return nearest as Node;
}
