// What `guard` and `serve` share: a Guard on the home's keys, trust, store and ledger.
import { systemClock } from '@actect/core/internal';
import type { NoticeSettings, Notifier } from '@actect/gateway/internal';
import type { Projection } from '@actect/guard/internal';
import { ArchiveTamperError } from '@actect/jep-ledger';
import { Guard, type GuardOptions } from '@actect/mcp-bind';
import { servicesOf } from '@actect/mcp-bind/internal';
import { localFiles } from '@actect/mcp-bind/node';
import { DefinitionKeeper } from './definitions.js';
import { codeOf, usageError, withAdvice } from './errors.js';
import type { Home } from './home.js';
import { addKey } from './identities.js';
import { findKey, followKey, isLogKey, type LocalKey, liveSigner, requireKey } from './keys.js';
import { adoptedFiles, foldersIn, protectedPaths } from './protected-paths.js';
import { openStateToGuard } from './state.js';
import { recoveryAdvice } from './storage.js';
import { editTrust, followTrust } from './trust.js';

export interface GuardFlags extends NoticeSettings {
  readonly maxMessageBytes?: number;
  readonly aud: string;
  readonly observe?: boolean;
  readonly keepRequests?: number;
  readonly protect?: readonly string[];
  readonly files?: 'local' | 'remote';
}

export interface OpenGuardOptions extends Pick<GuardOptions, 'publicUrl' | 'maxTokenBytes'> {
  readonly command: readonly string[];
  readonly blockingFlush?: boolean;
  /** The store and ledger, if several guards of this process share them. Whoever opened them closes them. */
  readonly shared?: Projection;
  /** It is closed with the guard. */
  readonly notifier?: Notifier;
  /** The words of the command that shows how a pinned definition has changed, for advice. */
  readonly diffCommand?: readonly string[];
}

export interface OpenGuard {
  readonly guard: Guard;
  /** Takes another mode, time for kept requests, protected paths and notices, from the next call on. */
  adjust(flags: GuardFlags): void;
  /** Why no call could run now, if none could. */
  fault(): Promise<string | undefined>;
  /** Takes in a replaced trust file or key. It never rejects. */
  refresh(): Promise<unknown>;
  close(): Promise<void>;
}

/** How soon an open stream learns of a replaced trust file. A new call learns of it at once. */
const REFRESH_MS = 1000;
const MAX_NOTES_A_MINUTE = 60;

/** The key of the server that `--aud` names. A new name gets a new key, which has no role and only signs receipts. */
export async function serverKey(home: Home, name: string): Promise<LocalKey> {
  home.assertExists();
  if (['', 'unchecked'].includes(name) || isLogKey(name)) throw usageError(`--aud cannot be "${name}"`);
  if (name === 'server') return requireKey(home, [name], 'sign receipts');
  const known = await findKey(home, name);
  if (known) return known;
  return editTrust(home, async (draft) => {
    // Another guard may have made it while we waited for the lock.
    const existing = await findKey(home, name);
    if (existing) return existing;
    const made = await addKey(home, draft, name, name);
    draft.save();
    home.notes.note(`made a key for the server ${name}`);
    return made;
  });
}

export async function openGuard(
  home: Home,
  server: LocalKey,
  flags: GuardFlags,
  {
    command,
    blockingFlush,
    shared,
    notifier,
    diffCommand = ['inspect', 'MANDATE'],
    ...options
  }: OpenGuardOptions,
): Promise<OpenGuard> {
  const trust = await followTrust(home);
  const key = await followKey(home, server.name);
  const hostFiles = await adoptedFiles(home);
  const state = shared ?? (await openStateToGuard(home, { blockingFlush }));
  const closeState = () => (shared ? undefined : state.close());
  const adjustable = (current: GuardFlags) => ({
    mode: current.observe ? ('observe' as const) : ('enforce' as const),
    keepRequestsFor: current.keepRequests,
    facts:
      current.files === 'remote'
        ? undefined
        : localFiles({
            protect: [...protectedPaths(home, current.protect, current.onPending), ...hostFiles],
            serverFolders: foldersIn(command),
          }),
  });
  const noteFailure = throttledNotes(home);
  let notices: NoticeSettings = flags;
  let guard: Guard;
  try {
    guard = new Guard({
      ...options,
      audience: server.owner,
      trust: () => trust.value,
      signer: liveSigner(key),
      store: state,
      ledger: state,
      ...adjustable(flags),
      maxMessageBytes: flags.maxMessageBytes,
      tellCaller: true,
      onPending: notifier && ((call) => notifier.notify(call, notices, liveSigner(key))),
      // Apart, so that strangers cannot use up the notes that would tell of a failure.
      onRefusal: throttledNotes(home),
      onError: (error) =>
        noteFailure(
          error.code === 'MCP_TOOL_CHANGED'
            ? withAdvice(error, `"${home.command(...diffCommand)}" shows the difference`)
            : error,
        ),
    });
  } catch (error) {
    await closeState();
    throw error;
  }
  const keeper = new DefinitionKeeper(home, server.owner, noteFailure);
  servicesOf(guard).pins.onSighting = keeper.add;
  if (flags.observe) home.notes.note('observe mode: calls outside the mandate are recorded and let through');

  const refresh = () => Promise.all([trust.refresh(), key.refresh()]);
  const timer = setInterval(refresh, REFRESH_MS).unref();
  async function close() {
    clearInterval(timer);
    await guard.close().finally(() => Promise.all([keeper.drained(), closeState(), notifier?.close()]));
  }
  async function fault() {
    await trust.refresh();
    try {
      await state.read([], Math.floor(systemClock()));
      await servicesOf(guard).assertLedgerWorks();
    } catch (error) {
      return codeOf(error) === 'MCP_LEDGER_UNAVAILABLE' ? 'ledger unavailable' : 'store unavailable';
    }
    return trust.isUsable ? undefined : 'trust file unusable';
  }
  function adjust(changed: GuardFlags) {
    notices = changed;
    servicesOf(guard).adjust(adjustable(changed));
  }
  return { guard, adjust, refresh, fault, close };
}

/** Strangers can cause these at will, and must not fill the disk with them. */
function throttledNotes(home: Home): (error: unknown) => void {
  let minute = 0;
  let notes = 0;
  return (error) => {
    const now = Math.floor(Date.now() / 60_000);
    notes = now === minute ? notes + 1 : 1;
    minute = now;
    if (notes <= MAX_NOTES_A_MINUTE) home.notes.noteError(error);
    if (notes <= MAX_NOTES_A_MINUTE && (error as Error).cause instanceof ArchiveTamperError)
      home.notes.note(recoveryAdvice(home));
    if (notes === MAX_NOTES_A_MINUTE) home.notes.note('further errors in this minute are not shown');
  };
}
