// What a root holds, and the spellings under which it is granted.
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { ArgumentRules, Capability } from '@actect/act';
import { SESSION_ACTIONS, toolName } from '@actect/mcp-bind';
import { toRoot } from './names.js';
import { heldTools, oneOrList, type PresetChoice } from './presets.js';

type Arguments = Record<string, ArgumentRules>;

const OTHER_SCHEME = /^(?!file:)[a-z][a-z\d.-]+:\/\//i;
const PATH_NAME = /path|file|dir|folder|source|src|dest|dst|target/i;

/** The rules that hold a session action's `file:` resources to `roots`, if it names resources. */
export function confinedResources(
  action: string,
  roots: readonly string[],
  stated: Readonly<Arguments> = {},
): Arguments | undefined {
  const rules = { files_under: oneOrList(roots) };
  if (action === SESSION_ACTIONS.listenResources) {
    return { notifications: { any: true }, '/notifications/resourceSubscriptions': { each: rules } };
  }
  if (action !== SESSION_ACTIONS.readResource && action !== SESSION_ACTIONS.subscribeResource)
    return undefined;
  // A 0.1.0 guard refuses `files_under` as unknown, so the rule is left out where no file could be named anyway.
  return excludesFiles(stated.uri ?? {}) ? undefined : { uri: rules };
}

function excludesFiles({ equals, one_of, glob, url }: ArgumentRules): boolean {
  const isOther = (value: unknown) => typeof value === 'string' && OTHER_SCHEME.test(value);
  return [equals, one_of, glob, url].some((operand) => [operand].flat().every(isOther));
}

/** The tools that may be given a path outside the roots. A preset's tool leaves them only where a policy says so. */
export function toolsNotHeld(capabilities: readonly Capability[], policy: PresetChoice): string[] {
  const roots = withOtherSpellings(policy.roots);
  const held = heldTools(policy);
  const isHeld = (args: Readonly<Arguments>) => {
    const paths = leavesOf(args).filter(([name, rules]) => PATH_NAME.test(name) || foldersOf(rules));
    if (paths.length === 0) return Object.keys(args).length === 0;
    return paths.every(([, rules]) => foldersOf(rules)?.every((folder) => isInside(folder, roots)));
  };
  const tools = capabilities.flatMap(({ action, constraints: { args } = {} }) =>
    args && isHeld(args) ? [] : (toolName(action) ?? []),
  );
  return [...new Set(tools)].filter((tool) => !held.has(tool));
}

/** The arguments by name, where an object's fields stand in for the object. */
function leavesOf(args: Readonly<Arguments>): [string, ArgumentRules][] {
  const fieldsOf = ({ fields, each }: ArgumentRules): ArgumentRules['fields'] =>
    fields ?? (each && fieldsOf(each));
  return Object.entries(args).flatMap(([name, rules]) => {
    const fields = fieldsOf(rules);
    return fields ? leavesOf(fields) : [[name, rules]];
  });
}

/**
 * The roots, and then each other spelling that names the same folder on this machine. The filesystem server answers
 * with real paths, and takes a name in either Unicode form: "é" as one character (NFC) or as two (NFD).
 * `parent` is the mandate that is being delegated, and a spelling that it lacks is left out.
 */
export function withOtherSpellings(roots: readonly string[], parent: readonly Capability[] = []): string[] {
  const inherited = parent.flatMap(({ constraints }) =>
    leavesOf(constraints?.args ?? {}).map(([, rules]) => foldersOf(rules)),
  );
  const others = roots.flatMap((root) => {
    const real = realFolder(root);
    // On Windows, a mapped drive's real path is a share's, which `subpath` does not take.
    if (real === undefined || real.startsWith('//')) return [];
    return [root, real]
      .flatMap((path) => [path, path.normalize('NFC'), path.normalize('NFD')])
      .filter((path) => realFolder(path) === real)
      .filter((path) => inherited.every((list) => !list || !isInside(root, list) || isInside(path, list)));
  });
  return [...new Set([...roots, ...others])];
}

/** Where a path leads, if it exists. A missing name stands for the one entry that has it in another Unicode form. */
export function realFolder(path: string): string | undefined {
  // Only the native call gives each name as it is stored, where case does not count.
  if (existsSync(path)) return toRoot(realpathSync.native(path));
  const parent = dirname(path) === path ? undefined : realFolder(dirname(path));
  if (parent === undefined) return undefined;
  const name = basename(path);
  const names = namesIn(parent);
  const [found, ...others] = names.includes(name)
    ? [name]
    : names.filter((entry) => entry.normalize() === name.normalize());
  if (found === undefined || others.length > 0 || !existsSync(join(parent, found))) return undefined;
  return realFolder(join(parent, found));
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

function foldersOf({ subpath, files_under, each }: ArgumentRules): string[] | undefined {
  const folders = subpath ?? files_under;
  return folders === undefined ? each && foldersOf(each) : [folders].flat();
}

/** Compares by whole segments. All must have forward slashes. */
export function isInside(path: string, folders: readonly string[]): boolean {
  return folders.some((folder) => `${path}/`.startsWith(folder.replace(/\/?$/, '/')));
}
