import { extname } from 'node:path';
import { issueMandate, type Limits, type Mandate, splitMandate } from '@actect/act';
import { quote } from '@actect/core/internal';
import { DEFAULT_MAX_HEADER_TOKEN_BYTES } from '@actect/guard/internal';
import { usageError } from '@actect/home/internal/errors';
import { createFile, STANDARD_STREAM } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { findIdentity, requireIdentity } from '@actect/home/internal/identities';
import { findKey, requireKey } from '@actect/home/internal/keys';
import { type HeldChain, writeTokens } from '@actect/home/internal/mandate-file';
import {
  assertPresetsHeld,
  capabilitiesFor,
  chosenActions,
  HOST_ACTIONS,
} from '@actect/home/internal/policy/capabilities';
import { describeGrant } from '@actect/home/internal/policy/describe';
import { type PolicyFlags, policyFrom, toRoot } from '@actect/home/internal/policy/flags';
import { withLinkedResources } from '@actect/home/internal/policy/linked-resources';
import type { Policy } from '@actect/home/internal/policy/policy';
import { isInside, realFolder, toolsNotHeld, withOtherSpellings } from '@actect/home/internal/policy/roots';
import { findSlips } from '@actect/home/internal/policy/slips';
import { assertNoWildcards } from '@actect/home/internal/policy/wildcards';
import { readTrust } from '@actect/home/internal/trust';
import { type ImportedTrust, toolAction } from '@actect/mcp-bind';
import { columns, note, print, printJson } from '../output.js';
import type { Tool } from '../relay/list-tools.js';
import type { ServerFlags } from '../relay/server-flags.js';

const DEFAULT_TTL = 3600;

export interface OutputFlags {
  readonly out: string;
  readonly json?: boolean;
}

interface GrantFlags extends PolicyFlags, ServerFlags, Partial<OutputFlags> {
  readonly to?: string;
  readonly as: string;
  readonly allowAll?: boolean;
  readonly allowNone?: boolean;
  /** Whether the command stands after "--". Otherwise it may be a stray word, as in `--allow a b`. */
  readonly isCommandSetOff?: boolean;
  readonly listTools?: boolean;
  readonly draft?: string;
}

export async function grant(home: Home, flags: GrantFlags, command: string[]): Promise<void> {
  const askServer = async () => (await import('../relay/list-tools.js')).listTools(flags, command);
  if (flags.listTools) return showTools(await askServer(), flags);
  if (flags.draft !== undefined) return writeDraft(await askServer(), flags.draft);
  if (!flags.allowAll && command.length > 0 && !flags.isCommandSetOff) {
    throw usageError(
      `${quote(command[0] as string)} follows no flag; to allow several tools, repeat --allow, and put a server's command after "--"`,
    );
  }
  const { to, out } = flags;
  if (to === undefined || out === undefined) throw usageError('give --to NAME and --out FILE');

  const trust = await readTrust(home);
  const issuer = await requireKey(home, [flags.as], 'grant a mandate');
  const sub = await requireIdentity(home, trust, to);
  const asked = await policyFrom(
    flags.allowAll ? { ...flags, session: [...(flags.session ?? []), 'resources', 'prompts'] } : flags,
  );
  assertPresetsHeld(asked);
  const listed = flags.allowAll || command.length > 0 || flags.upstream ? await askServer() : undefined;
  const offered = flags.allowAll && listed ? listed.map(({ name }) => toolAction(name)) : [];
  const policy = withLinkedResources(asked, listed ?? [], [
    ...chosenActions(asked),
    ...offered,
    ...asked.ask,
  ]);
  const actions = [...chosenActions(policy), ...offered, ...policy.ask];
  if (flags.allowNone && actions.length > 0)
    throw usageError('--allow-none goes with nothing that allows a call');
  if (actions.length === 0 && !flags.allowNone && policy.version === 1) {
    throw usageError(
      'the mandate would allow nothing; add --allow TOOL, --preset NAME --root DIR, --policy FILE or --allow-all, or --allow-none for a guard that only observes',
    );
  }

  const aud = await audiencesNamed(home, trust, policy.aud ?? ['server']);
  const roots = await rootsAt(home, aud, policy.roots);
  const input = {
    iss: issuer.owner,
    sub,
    aud,
    task: { purpose: policy.purpose ?? 'Not stated' },
    cap: capabilitiesFor([...actions, ...HOST_ACTIONS], { ...policy, roots }),
    limits: limitsOf(policy),
    oversight: policy.ask.length > 0 ? { requires_approval_for: [...new Set(policy.ask)] } : undefined,
    wid: crypto.randomUUID(),
    lifetime: policy.ttl ?? DEFAULT_TTL,
    maxDepth: policy.delegable,
  };
  const mandate = await issueMandate(input, issuer.key);
  if (!trust.issuers.includes(issuer.owner)) {
    note(`${issuer.owner} is not an issuer here, so this home's guards will refuse the mandate`);
  }
  for (const root of roots.filter((root) => isInside(toRoot(home.path), [root]))) {
    note(
      `${root} holds the home, which stays out of reach; a search or tree of a folder above the home is refused`,
    );
  }
  if (actions.length === 0)
    note('the mandate allows no tool, so calls run only under a guard with --observe');
  for (const slip of findSlips(policy, listed)) note(slip);
  publish([mandate], { out, json: flags.json }, policy);
}

/** If a server is elsewhere, this machine's links and names mean nothing there, and the roots stay as they are. */
export async function rootsAt(
  home: Home,
  aud: string | readonly string[],
  roots: readonly string[],
  parent?: Mandate,
): Promise<readonly string[]> {
  const keys = await Promise.all([aud].flat().map((audience) => findKey(home, audience)));
  return keys.every(Boolean) ? withOtherSpellings(roots, parent?.claims.cap) : roots;
}

/** A name that no key has is kept as it is: the server may be elsewhere, or not set up yet. */
export async function audiencesNamed(
  home: Home,
  trust: ImportedTrust,
  names: readonly string[],
): Promise<string | string[]> {
  const audiences = await Promise.all(
    names.map(async (name) => {
      const identity = await findIdentity(home, trust, name);
      if (identity === undefined)
        note(`no key here belongs to ${name}; only a guard with --aud ${name} will accept the mandate`);
      return identity ?? name;
    }),
  );
  return audiences.length === 1 ? (audiences[0] as string) : audiences;
}

export function limitsOf({ maxCalls, rate }: Policy): Limits | undefined {
  return maxCalls === undefined && rate === undefined ? undefined : { max_calls: maxCalls, rate };
}

/** Writes a new mandate's file, and says what it grants. */
export function publish(chain: HeldChain, { out, json }: OutputFlags, policy?: Policy): void {
  const [mandate] = chain;
  // A mandate that is renewed or delegated can bring one along from version 0.1.0.
  assertNoWildcards(mandate.claims.cap);
  writeTokens(out, splitMandate(chain));
  if (out === STANDARD_STREAM) for (const line of describeGrant(mandate)) note(line);
  else if (json) printJson({ out, claims: mandate.claims });
  else print(...describeGrant(mandate), `Written to ${out}`);
  warnAbout(mandate, policy);
}

function warnAbout({ token, claims }: Mandate, policy: Policy | undefined): void {
  for (const root of policy?.roots ?? [])
    if (!realFolder(root)) note(`the root ${root} does not exist on this machine`);
  for (const tool of policy?.roots.length ? toolsNotHeld(claims.cap, policy) : []) {
    note(
      `the root does not hold ${quote(tool)}; if it takes paths, leave it out, or give each path a "subpath" rule in a policy file`,
    );
  }
  if (token.length > DEFAULT_MAX_HEADER_TOKEN_BYTES) {
    note(
      `the mandate has ${token.length} bytes; over HTTP, give "serve" and "connect" a --max-token-bytes of at least that`,
    );
  }
}

function showTools(tools: readonly Tool[], { json }: { json?: boolean }): void {
  if (json) {
    printJson(tools);
    return;
  }
  const rows = tools.map(({ name, readOnly, inputSchema }) => [
    name,
    readOnly ? 'read-only' : '',
    Object.keys(inputSchema.properties ?? {}).join(', '),
  ]);
  print(...columns([['TOOL', 'DECLARED', 'ARGUMENTS'], ...rows]));
}

async function writeDraft(tools: readonly Tool[], path: string): Promise<void> {
  const { draftPolicy } = await import('@actect/home/internal/policy/draft');
  const text = draftPolicy(tools, { json: extname(path).toLowerCase() === '.json' });
  if (path === STANDARD_STREAM) return void process.stdout.write(text);
  if (!createFile(path, text))
    throw usageError(`${path} exists, and a draft would undo its edits; name another file`);
  print(`Drafted ${path} with ${tools.length} tools; narrow it, then grant with --policy ${path}`);
}
