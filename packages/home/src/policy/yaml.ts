// Reads YAML as plain data, and refuses what its author may have meant otherwise.
import { type ErrorCode, type Node, parseDocument, visit, type YAMLError } from 'yaml';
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

export function parseYaml(saved: string): unknown {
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
    Scalar(_key, node) {
      // A purpose is prose, which limits nothing.
      const isWord = node.type === 'PLAIN' && node !== document.get('purpose', true);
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
  return document.toJS();
}
