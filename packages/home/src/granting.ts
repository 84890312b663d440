import { type Capability, issueMandate, type Mandate, type MandateLimits } from '@actect/act';
import { quote } from '@actect/core/internal';
import type { ServerListing } from '@actect/gateway/internal';
import { DEFAULT_MAX_HEADER_TOKEN_BYTES } from '@actect/guard/internal';
import { type ImportedTrust, SESSION_ACTIONS, toolAction } from '@actect/mcp-bind';
import { asSeen, keepDefinitions } from './definitions.js';
import { usageError } from './errors.js';
import type { Home } from './home.js';
import { findIdentity, requireIdentity } from './identities.js';
import { findKey, requireKey } from './keys.js';
import { PIN_OF_NOTHING, sightingOf, subjectOf, withPins } from './pins.js';
import { assertPresetsHeld, capabilitiesFor, chosenActions, HOST_ACTIONS } from './policy/capabilities.js';
import { withLinkedResources } from './policy/linked-resources.js';
import { toRoot } from './policy/names.js';
import type { Policy } from './policy/policy.js';
import { isInside, realFolder, toolsNotHeld, withOtherSpellings } from './policy/roots.js';
import { findSlips } from './policy/slips.js';
import { readTrust } from './trust.js';

const DEFAULT_TTL = 3600;

export interface GrantOptions {
  /** The agent, by the name of its key or by its identity. */
  readonly to: string;
  /** The key that signs. By default it is `user`. */
  readonly as?: string;
  /** Lists the server's tools, against which the policy is then checked. */
  readonly askServer?: () => Promise<ServerListing>;
  /** Also allows every tool that the server lists. */
  readonly allowAll?: boolean;
  readonly allowNone?: boolean;
  /** Pins the definitions that `askServer` gives. */
  readonly pin?: boolean;
  /** A server of actect.yaml, in place of the policy's `aud`. Its key need not exist yet. */
  readonly server?: {
    readonly audience: string;
    readonly hasLocalFiles: boolean;
    /** Those that its guards have seen, against which the policy's spelling is checked. */
    readonly tools?: ServerListing['tools'];
    pin(capabilities: readonly Capability[]): readonly Capability[];
  };
}

/** Signs a mandate for what a policy asks, and for the actions that every host needs in order to connect. */
export async function grantMandate(home: Home, asked: Policy, options: GrantOptions): Promise<Mandate> {
  const trust = await readTrust(home);
  const issuer = await requireKey(home, [options.as ?? 'user'], 'grant a mandate');
  const sub = await requireIdentity(home, trust, options.to);
  assertPresetsHeld(asked);
  const listing = await options.askServer?.();
  const listed = listing?.tools;
  const offered = options.allowAll && listed ? listed.map(({ name }) => toolAction(name)) : [];
  const policy = withLinkedResources(asked, listed ?? [], [
    ...chosenActions(asked),
    ...offered,
    ...asked.ask,
  ]);
  const actions = [...chosenActions(policy), ...offered, ...policy.ask];
  if (options.allowNone && actions.length > 0)
    throw usageError('--allow-none goes with nothing that allows a call');
  if (actions.length === 0 && !options.allowNone && policy.version === 1) {
    throw usageError(
      'the mandate would allow nothing; add --allow TOOL, --preset NAME --root DIR, --policy FILE or --allow-all, or --allow-none for a guard that only observes',
    );
  }

  const { server } = options;
  const aud = server?.audience ?? (await audiencesNamed(home, trust, policy.aud ?? ['server']));
  const spelled = () => (server?.hasLocalFiles ? withOtherSpellings(policy.roots) : policy.roots);
  const roots = server ? spelled() : await rootsAt(home, aud, policy.roots);
  const authority = authorityOf(actions, { ...policy, roots });
  const input = {
    iss: issuer.owner,
    sub,
    aud,
    task: { purpose: policy.purpose ?? 'Not stated' },
    ...authority,
    cap:
      options.pin && listing
        ? await pinTo(home, listing, authority.cap, aud)
        : (server?.pin(authority.cap) ?? authority.cap),
    wid: crypto.randomUUID(),
    lifetime: policy.ttl ?? DEFAULT_TTL,
    maxDepth: policy.delegable,
  };
  const mandate = await issueMandate(input, issuer.key);
  if (!trust.issuers.includes(issuer.owner)) {
    home.notes.note(`${issuer.owner} is not an issuer here, so this home's guards will refuse the mandate`);
  }
  for (const root of roots.filter((root) => isInside(toRoot(home.path), [root]))) {
    home.notes.note(
      `${root} holds the home, which stays out of reach; a search or tree of a folder above the home is refused`,
    );
  }
  if (actions.length === 0 && !server)
    home.notes.note('the mandate allows no tool, so calls run only under a guard with --observe');
  for (const slip of findSlips(policy, listed ?? server?.tools)) home.notes.note(slip);
  warnAbout(home, mandate, policy);
  return mandate;
}

/** Pins what a server has just listed, and keeps those definitions so that a later change can be shown. */
async function pinTo(
  home: Home,
  { definitions }: ServerListing,
  unpinned: readonly Capability[],
  aud: string | readonly string[],
): Promise<Capability[]> {
  const sighting = sightingOf(definitions);
  const { latest } = asSeen(sighting);
  // Without any pin, the server could later define such a tool as it likes.
  const { capabilities, pinned, undefinedActions } = withPins(unpinned, latest, PIN_OF_NOTHING);
  for (const action of undefinedActions) {
    const fault = sighting.digests.has(action) ? 'no one usable definition of' : 'no definition of';
    const effect =
      action === SESSION_ACTIONS.initialize ? 'none will reach the host' : 'the mandate will refuse it';
    home.notes.note(`the server gave ${fault} ${subjectOf(action)} to pin, so ${effect}`);
  }
  for (const audience of [aud].flat()) await keepDefinitions(home, audience, { sighting, pinned });
  return capabilities;
}

/** The claims of a root mandate that decide its calls. */
export function authorityOf(actions: readonly string[], policy: Policy) {
  return {
    cap: capabilitiesFor([...actions, ...HOST_ACTIONS], policy),
    limits: limitsOf(policy),
    oversight: policy.ask.length > 0 ? { requires_approval_for: [...new Set(policy.ask)] } : undefined,
  };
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
        home.notes.note(
          `no key here belongs to ${name}; only a guard with --aud ${name} will accept the mandate`,
        );
      return identity ?? name;
    }),
  );
  return audiences.length === 1 ? (audiences[0] as string) : audiences;
}

export function limitsOf({ maxCalls, rate, marksLast }: Policy): MandateLimits | undefined {
  const limits = { max_calls: maxCalls, rate, marks_last: marksLast };
  return Object.values(limits).some((limit) => limit !== undefined) ? limits : undefined;
}

/** Notes what would keep a new mandate from working as its policy means it to. */
export function warnAbout(home: Home, { token, claims }: Mandate, policy?: Policy): void {
  for (const root of policy?.roots ?? [])
    if (!realFolder(root)) home.notes.note(`the root ${root} does not exist on this machine`);
  for (const tool of policy?.roots.length ? toolsNotHeld(claims.cap, policy) : []) {
    home.notes.note(
      `the root does not hold ${quote(tool)}; if it takes paths, leave it out, or give each path a "subpath" rule in a policy file`,
    );
  }
  if (token.length > DEFAULT_MAX_HEADER_TOKEN_BYTES) {
    home.notes.note(
      `the mandate has ${token.length} bytes; over HTTP, give "serve" and "connect" a --max-token-bytes of at least that`,
    );
  }
}
