// An entry that has a URL becomes one that starts a guard. The URL and the header fields move to the entry's `env`,
// where the host still expands its variables in them, and where other accounts cannot read them.
import { HEADERS_VARIABLE, UPSTREAM_VARIABLE } from '../remote/headers.js';
import { type Edit, removeMembers, replaceMember, replaceWord } from './edits.js';
import { literal, type Tree } from './syntax.js';

type Members = NonNullable<Tree['members']>;

/** Gemini CLI prefers the first. */
const URL_MEMBERS = ['httpUrl', 'url'];
const HEADER_MEMBERS = ['headers', 'http_headers'];
const COMMAND_MEMBERS = ['command', 'args', 'env'];
/** With each of these the host gets credentials in a way of its own. */
const HOSTS_OWN_LOGIN =
  /^(o?auth|authProviderType|headersHelper|http_headers_helper|env_http_headers|bearer_token(_env_var)?)$/;

const firstOf = (members: Members, names: readonly string[]) => names.find((name) => members.has(name));

export function urlIn(members: Members): string | undefined {
  const value = URL_MEMBERS.map((name) => members.get(name)?.value).find(Boolean);
  return value === undefined ? undefined : String(value);
}

/** The URL of an entry that `adopt` has changed. */
export function adoptedUrlIn(members: Members): string | undefined {
  return variableIn(members, UPSTREAM_VARIABLE);
}

function variableIn(members: Members, name: string): string | undefined {
  const value = members.get('env')?.members?.get(name)?.value;
  return typeof value === 'string' ? value : undefined;
}

/** Why no guard can take this remote server over, if none can. */
export function obstacleIn(members: Members, url: string): string | undefined {
  const type = members.get('type')?.value ?? members.get('transport')?.value;
  if (type === 'sse' || (type === undefined && !members.has('httpUrl') && /\/sse\/?(\?|$)/.test(url)))
    return "it uses the older HTTP+SSE transport; give it the server's streamable HTTP URL";
  if (!/^(https?:\/\/|\$)/i.test(url) || type === 'ws') return 'its URL is not one of HTTP';
  const own = [...members.keys()].find((name) => HOSTS_OWN_LOGIN.test(name));
  if (own) return `a guard cannot take over its "${own}"; list it in actect.yaml yourself`;
  const clash = COMMAND_MEMBERS.find((name) => members.has(name) && !isEmpty(members.get(name) as Tree));
  if (clash) return `it has both a URL and "${clash}"`;
  const apart = [...HEADER_MEMBERS, 'env'].find(
    (name) => members.has(name) && members.get(name)?.keyStart === undefined,
  );
  if (apart) return `its "${apart}" is a table of its own; write it on one line, in { and }`;
  const fields = members.get(firstOf(members, HEADER_MEMBERS) ?? '');
  const isSound =
    !fields ||
    (fields.members && [...fields.members.values()].every(({ value }) => typeof value === 'string'));
  return isSound ? undefined : 'its header fields are not all text';
}

function isEmpty({ items, members, value }: Tree): boolean {
  return !(items?.length || members?.size || value);
}

export function wrapRemote(
  text: string,
  members: Members,
  program: string,
  words: readonly string[],
): Edit[] {
  const anchor = firstOf(members, URL_MEMBERS) as string;
  const fields = [...(members.get(firstOf(members, HEADER_MEMBERS) ?? '')?.members ?? [])];
  const env: [string, string][] = [[UPSTREAM_VARIABLE, urlIn(members) as string]];
  if (fields.length > 0)
    env.push([HEADERS_VARIABLE, fields.map(([name, { value }]) => `${name}: ${value}`).join('\n')]);
  const type = members.get('type');
  return [
    replaceMember(text, members, anchor, [
      ['command', literal(program)],
      ['args', `[${words.map(literal).join(', ')}]`],
      ['env', objectText(text, members.get(anchor) as Tree, env)],
    ]),
    ...removeMembers(text, members, anchor, [...URL_MEMBERS, ...HEADER_MEMBERS, ...COMMAND_MEMBERS]),
    ...(type ? [replaceWord(type, 'stdio')] : []),
  ];
}

/** The reverse of {@link wrapRemote}. `before` is the entry in the backup, which says how the host spelt it. */
export function unwrapRemote(text: string, members: Members, before: Members = new Map()): Edit[] {
  const command = members.get('command') as Tree;
  const restored: [string, string][] = [
    [firstOf(before, URL_MEMBERS) ?? 'url', literal(adoptedUrlIn(members) as string)],
  ];
  const fields = [...(variableIn(members, HEADERS_VARIABLE) ?? '').matchAll(/^([^:\n]+): ?(.*)$/gm)];
  if (fields.length > 0) {
    const name = firstOf(before, HEADER_MEMBERS) ?? (isToml(text, command) ? 'http_headers' : 'headers');
    restored.push([
      name,
      objectText(
        text,
        command,
        fields.map(([, field = '', value = '']) => [field, value]),
      ),
    ]);
  }
  const type = members.get('type');
  return [
    replaceMember(text, members, 'command', restored),
    ...removeMembers(text, members, 'command', COMMAND_MEMBERS),
    ...(type ? [replaceWord(type, String(before.get('type')?.value ?? 'http'))] : []),
  ];
}

function isToml(text: string, { keyStart, start }: Tree): boolean {
  return /=\s*$/.test(text.slice(keyStart, start));
}

/** An object on one line, in the syntax of the member `like`. */
function objectText(text: string, like: Tree, pairs: readonly (readonly [string, string])[]): string {
  const sign = isToml(text, like) ? ' = ' : ': ';
  return `{ ${pairs.map(([name, value]) => literal(name) + sign + literal(value)).join(', ')} }`;
}
