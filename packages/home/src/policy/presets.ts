// The tools of @modelcontextprotocol/server-filesystem, each with every argument that it takes.
import type { ArgumentRules } from '@actect/act';

type Kind = 'path' | 'paths' | 'required' | 'optional';
type Tools = Readonly<Record<string, Readonly<Record<string, Kind>>>>;

const READING: Tools = {
  read_text_file: { path: 'path', head: 'optional', tail: 'optional' },
  read_file: { path: 'path', head: 'optional', tail: 'optional' },
  read_media_file: { path: 'path' },
  read_multiple_files: { paths: 'paths' },
  list_directory: { path: 'path' },
  list_directory_with_sizes: { path: 'path', sortBy: 'optional' },
  directory_tree: { path: 'path', excludePatterns: 'optional' },
  search_files: { path: 'path', pattern: 'required', excludePatterns: 'optional' },
  get_file_info: { path: 'path' },
  list_allowed_directories: {},
};

const ALL: Tools = {
  ...READING,
  write_file: { path: 'path', content: 'required' },
  edit_file: { path: 'path', edits: 'required', dryRun: 'optional' },
  create_directory: { path: 'path' },
  move_file: { source: 'path', destination: 'path' },
};

export const PRESETS = { 'fs-read': Object.keys(READING), 'fs-write': Object.keys(ALL) } as const;
export type PresetName = keyof typeof PRESETS;
export const PRESET_NAMES = Object.keys(PRESETS) as PresetName[];

/** The rules that hold a tool to `roots`, if it is one of the filesystem server's. */
export function confinedArguments(
  tool: string,
  roots: readonly string[],
): Record<string, ArgumentRules> | undefined {
  if (!Object.hasOwn(ALL, tool)) return undefined;
  const subpath = roots.length === 1 ? (roots[0] as string) : [...roots];
  const rules: Record<Kind, ArgumentRules> = {
    path: { subpath },
    paths: { each: { subpath } },
    required: { any: true },
    optional: { any: true, optional: true },
  };
  return Object.fromEntries(Object.entries(ALL[tool] ?? {}).map(([name, kind]) => [name, rules[kind]]));
}
