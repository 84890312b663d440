// The tools of well-known servers, each with every argument that it takes.
import type { ArgumentRules } from '@actect/act';

/** The version of the policy format. Flags without a file are version 1. */
export type PolicyVersion = 1 | 2;

type Kind = keyof ReturnType<typeof rulesByKind>;
type Tools = Readonly<Record<string, Readonly<Record<string, Kind>>>>;

// @modelcontextprotocol/server-filesystem
const FS_READ: Tools = {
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
const FS_WRITE: Tools = {
  ...FS_READ,
  write_file: { path: 'path', content: 'required' },
  edit_file: { path: 'path', edits: 'required', dryRun: 'optional' },
  create_directory: { path: 'path' },
  move_file: { source: 'path', destination: 'path' },
};
const FS_READ_2: Tools = { ...FS_READ, directory_tree: { ...FS_READ.directory_tree, depth: 'optional' } };
const FS_WRITE_2: Tools = {
  ...FS_WRITE,
  ...FS_READ_2,
  append_file: { path: 'path', content: 'required' },
  copy_file: { source: 'path', destination: 'path' },
};

// mcp-server-git
const GIT_READ: Tools = {
  git_status: { repo_path: 'repository' },
  git_diff_unstaged: { repo_path: 'repository', context_lines: 'optional' },
  git_diff_staged: { repo_path: 'repository', context_lines: 'optional' },
  git_diff: { repo_path: 'repository', target: 'word', context_lines: 'optional' },
  git_log: {
    repo_path: 'repository',
    max_count: 'optional',
    start_timestamp: 'optionalWord',
    end_timestamp: 'optionalWord',
  },
  git_show: { repo_path: 'repository', revision: 'word' },
  git_branch: {
    repo_path: 'repository',
    branch_type: 'required',
    contains: 'optionalWord',
    not_contains: 'optionalWord',
  },
};
const GIT_WRITE: Tools = {
  ...GIT_READ,
  git_add: { repo_path: 'repository', files: 'relativePaths' },
  git_commit: { repo_path: 'repository', message: 'required' },
  git_reset: { repo_path: 'repository' },
  git_create_branch: { repo_path: 'repository', branch_name: 'word', base_branch: 'optionalWord' },
  git_checkout: { repo_path: 'repository', branch_name: 'word' },
};

// mcp-server-fetch
const FETCH: Tools = {
  fetch: { url: 'url', max_length: 'optional', start_index: 'optional', raw: 'optional' },
};

// @modelcontextprotocol/server-memory
const MEMORY_READ: Tools = {
  read_graph: {},
  search_nodes: { query: 'required' },
  open_nodes: { names: 'required' },
};

interface Preset {
  readonly tools: Tools;
  /** What it grants in a policy of version 1, which must never grow. Absent if that version lacks the preset. */
  readonly toolsInVersion1?: Tools;
  /** The preset that has all of this server's tools, if it is another. */
  readonly partOf?: 'fs-write' | 'git-write';
  /** What a policy must give, to which the tools are then held. */
  readonly needs?: 'roots' | 'origins';
  /** What its tools bring into the agent's context, as the mark that they set in version 2. */
  readonly mark: 'private' | 'untrusted';
}

export const PRESET_NAMES = ['fs-read', 'fs-write', 'git-read', 'git-write', 'fetch', 'memory-read'] as const;
export type PresetName = (typeof PRESET_NAMES)[number];

export const PRESETS: Readonly<Record<PresetName, Preset>> = {
  'fs-read': {
    tools: FS_READ_2,
    toolsInVersion1: FS_READ,
    partOf: 'fs-write',
    needs: 'roots',
    mark: 'private',
  },
  'fs-write': { tools: FS_WRITE_2, toolsInVersion1: FS_WRITE, needs: 'roots', mark: 'private' },
  'git-read': { tools: GIT_READ, partOf: 'git-write', needs: 'roots', mark: 'private' },
  'git-write': { tools: GIT_WRITE, needs: 'roots', mark: 'private' },
  fetch: { tools: FETCH, needs: 'origins', mark: 'untrusted' },
  'memory-read': { tools: MEMORY_READ, mark: 'private' },
};

/** The part of a policy that decides what its presets mean. */
export interface PresetChoice {
  readonly version: PolicyVersion;
  readonly presets: readonly PresetName[];
  readonly roots: readonly string[];
  readonly origins: readonly string[];
  /** Replaces the presets' own marks. */
  readonly presetMarks?: readonly string[];
}

/** A flag may add a newer preset to a policy of version 1. */
export function toolsOf(name: PresetName, version: PolicyVersion): Tools {
  const { tools, toolsInVersion1 = tools } = PRESETS[name];
  return version === 1 ? toolsInVersion1 : tools;
}

/** The rules for each tool that a policy holds to its roots or origins, whether a preset or its name grants it. */
export function heldTools(choice: PresetChoice): Map<string, Record<string, ArgumentRules>> {
  const { version, presets } = choice;
  const chosen = presets.map((name) => PRESETS[name].partOf ?? name);
  const holds = (name: PresetName) => {
    const { needs, toolsInVersion1 } = PRESETS[name];
    if (!needs) return chosen.includes(name);
    // In version 1, a root never held another server's tools unasked.
    const isKnown = needs !== 'roots' || version > 1 || toolsInVersion1 || chosen.includes(name);
    return isKnown && choice[needs].length > 0;
  };
  const rules = rulesByKind(choice);
  return new Map(
    PRESET_NAMES.filter(holds)
      .flatMap((name) => Object.entries(toolsOf(name, version)))
      .map(([tool, kinds]) => [
        tool,
        Object.fromEntries(Object.entries(kinds).map(([argument, kind]) => [argument, rules[kind]])),
      ]),
  );
}

/**
 * The marks that the chosen presets give a tool of their servers. Without a tool, they are for a resource or a prompt,
 * through which those servers hand out the same content.
 */
export function marksOf({ version, presets, presetMarks }: PresetChoice, tool?: string): readonly string[] {
  const isOfServer = (name: PresetName) =>
    tool === undefined || Object.hasOwn(PRESETS[PRESETS[name].partOf ?? name].tools, tool);
  return version === 1 ? [] : presets.filter(isOfServer).flatMap((name) => presetMarks ?? PRESETS[name].mark);
}

export const oneOrList = (items: readonly string[]) =>
  items.length === 1 ? (items[0] as string) : [...items];

function rulesByKind({ roots, origins }: PresetChoice) {
  const subpath = oneOrList(roots);
  return {
    required: { any: true },
    optional: { any: true, optional: true },
    path: { subpath },
    paths: { each: { subpath } },
    url: { url: oneOrList(origins) },
    // A repository nested in the root has its own hooks and settings, and the server expands "$NAME" in a path.
    // `subpath` is there so that a guard resolves links.
    repository: { one_of: roots.flatMap((root) => [root, `${root}/`]), subpath },
    // Git would read a leading dash as an option.
    word: { pattern: '[^-].*' },
    optionalWord: { pattern: '([^-].*)?', optional: true, nullable: true },
    // A glob matches no ".." segment. A colon would begin a pathspec's magic, or follow a drive.
    relativePaths: { each: { glob: '**', pattern: '[^-/\\\\:][^\\\\:]*' } },
  } satisfies Record<string, ArgumentRules>;
}
