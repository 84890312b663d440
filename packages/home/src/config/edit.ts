// Edits the text of actect.yaml for `adopt` and `learn`, and keeps its comments. Only `apply` makes an edit count.
import { existsSync, readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import {
  type Document,
  isMap,
  isNode,
  isPair,
  isScalar,
  type Node,
  type Pair,
  parseDocument,
  Scalar,
  stringify,
  visit,
  YAMLMap,
} from 'yaml';
import { replaceFile } from '../files.js';
import type { Home } from '../home.js';
import { readConfigText, type StatedServer } from './file.js';

/** The document, then a mapping and a member for each of `servers`, a server and its `command`, and then that list. */
const COMMAND_DEPTH = 8;

const NEW_CONFIG = `# The servers of this home. An edit counts once "actect apply" has signed it.
version: 1
ttl: 30d
servers:
`;

/** The file's text, or that of a new one. Check it with `readConfig` before editing it. */
export function configTextOrNew(home: Home): string {
  return existsSync(home.configPath) ? readConfigText(home) : NEW_CONFIG;
}

/** Saves the text with the byte order mark and the line ends that the file has. */
export function saveConfigText(home: Home, text: string): void {
  const saved = existsSync(home.configPath) ? readFileSync(home.configPath, 'utf8') : '';
  const mark = saved.startsWith('\ufeff') ? '\ufeff' : '';
  replaceFile(home.configPath, mark + text.replace(/\r\n?|\n/g, saved.includes('\r\n') ? '\r\n' : '\n'));
}

/** `undefined` removes a member. */
type Members = { readonly [Name in keyof StatedServer]?: StatedServer[Name] | undefined };

/** Sets these members of a server, which is added if the file lacks it. Its other members stay. */
export function withServer(text: string, name: string, members: Members): string {
  return edited(text, (servers, document) => {
    const server = serverToEdit(servers, name, document);
    for (const [member, value] of Object.entries(members)) {
      if (value === undefined) server.delete(member);
      else if (typeof value === 'object') setNode(server, member, value, document);
      else server.set(member, value);
    }
  });
}

/** Sets a server's policy. One that differs, and may have been written by hand, stays below it as a comment. */
export function withPolicy(
  text: string,
  name: string,
  policy: Document,
): { edited: string; hasReplaced: boolean } {
  let hasReplaced = false;
  const result = edited(text, (servers, document) => {
    const server = serverToEdit(servers, name, document);
    const former = server.get('policy', true) as Node | undefined;
    if (former && isDeepStrictEqual(former.toJS(document), policy.toJS())) return;
    if (former) {
      const lines = stringify({ policy: former }, { lineWidth: 0, verifyAliasOrder: false })
        .trimEnd()
        .split('\n');
      const kept = [' The policy before "actect learn":', ...lines.map((line) => ` ${line}`)];
      server.comment = [...kept, server.comment].filter(Boolean).join('\n');
      hasReplaced = true;
    }
    server.set('policy', policy.contents);
  });
  return { edited: result, hasReplaced };
}

export function withoutServer(text: string, name: string): string {
  return edited(text, (servers) => void servers.delete(name));
}

function edited(text: string, edit: (servers: YAMLMap, document: Document) => void): string {
  const document: Document = parseDocument(text.replace(/\r\n?/g, '\n'), { stringKeys: true });
  keepSpellings(document);
  edit(mapUnder(document.contents as YAMLMap, 'servers', document), document);
  const indent = /^servers:.*\s*?[\r\n]( +)\S/m.exec(text)?.[1]?.length ?? 2;
  return document.toString({ lineWidth: 0, indent, flowCollectionPadding: false });
}

/** A program gets its words as they are written, and the library would write `+5` as `5`. Such a word gets quotes. */
function keepSpellings(document: Document): void {
  visit(document, {
    Scalar(_key, word, ancestors) {
      const member = ancestors.at(-2);
      if (!isPair(member) || String(member.key) !== 'command' || ancestors.length !== COMMAND_DEPTH) return;
      if (typeof word.value === 'number' && stringify(word.clone()).split(/\s/)[0] !== word.source)
        word.value = word.source;
    },
  });
}

/** Each reference to a part of this server becomes a copy, so that an edit of it changes no other server. */
function serverToEdit(servers: YAMLMap, name: string, document: Document): YAMLMap {
  const server = mapUnder(servers, name, document);
  const parts = new Set<unknown>();
  visit(server, { Node: (_key, node) => void parts.add(node) });
  visit(document, {
    Alias(_key, alias) {
      if (!parts.has(alias.resolve(document))) return undefined;
      const { comment, commentBefore } = alias;
      return Object.assign(document.createNode(alias.toJS(document)), { comment, commentBefore });
    },
  });
  return server;
}

const pairIn = (map: YAMLMap, key: string): Pair | undefined =>
  map.items.find((pair) => (isScalar(pair.key) ? pair.key.value : pair.key) === key);

/** The mapping under a key, in the block style in which comments can stand. */
function mapUnder(parent: YAMLMap, key: string, document: Document): YAMLMap {
  const found = pairIn(parent, key)?.value;
  // An empty value, or a reference to another server, becomes a mapping of its own.
  const map = isMap(found)
    ? found
    : setNode(parent, key, (isNode(found) && found.toJS(document)) || new YAMLMap(), document);
  parent.flow = false;
  (map as YAMLMap).flow = false;
  return map as YAMLMap;
}

/** The comments of the value that is replaced stay with its key. */
function setNode(map: YAMLMap, key: string, value: unknown, document: Document): unknown {
  const node = isNode(value) ? value : document.createNode(value, { flow: Array.isArray(value) });
  const pair = pairIn(map, key);
  if (!pair) {
    // Unquoted, this name would ask YAML to merge.
    map.add({
      key: key === '<<' ? Object.assign(new Scalar(key), { type: 'QUOTE_DOUBLE' }) : new Scalar(key),
      value: node,
    });
    return node;
  }
  const old = isNode(pair.value) ? pair.value : undefined;
  node.commentBefore =
    [old?.commentBefore, old?.comment, node.commentBefore].filter(Boolean).join('\n') || undefined;
  pair.value = node;
  return node;
}
