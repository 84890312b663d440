// A mandate file holds a mandate and then its ancestors, one token a line.
import { decodeMandate, type Mandate, splitMandate } from '@actect/act';
import { parseFile, replaceFile } from './files.js';

/** Leaf first, and never empty. Its shape is checked, and its signatures are not. */
export type HeldChain = readonly [Mandate, ...Mandate[]];

export function readMandateFile(path: string): Promise<HeldChain> {
  return parseFile(path, 'the mandate file', (text) => decodeChain(splitTokens(text)));
}

export function decodeChain([leaf = '', ...ancestors]: readonly string[]): HeldChain {
  return [decodeMandate(leaf), ...ancestors.map((token) => decodeMandate(token))];
}

export function splitTokens(text: string): string[] {
  const tokens = splitMandate(text);
  const broken = tokens.findIndex((token) => !/^[\w-]+\.[\w-]+\.[\w-]*$/.test(token));
  if (broken === -1) return tokens;
  const line = text.slice(0, text.indexOf(tokens[broken] as string)).split('\n').length;
  throw new Error(
    `line ${line} is not a token; each token must stand whole on one line, with nothing around it`,
  );
}

export function writeTokens(path: string, tokens: readonly string[]): void {
  replaceFile(path, tokens.map((token) => `${token}\n`).join(''));
}

export function audiencesOf({ claims }: Mandate): string[] {
  return [claims.aud].flat();
}
