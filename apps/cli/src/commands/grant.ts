import { extname } from 'node:path';
import { splitMandate } from '@actect/act';
import { quote } from '@actect/core/internal';
import { usageError } from '@actect/home/internal/errors';
import { createFile, STANDARD_STREAM } from '@actect/home/internal/files';
import { grantMandate } from '@actect/home/internal/granting';
import type { Home } from '@actect/home/internal/home';
import { recordMandate } from '@actect/home/internal/known-mandates';
import { type HeldChain, writeTokens } from '@actect/home/internal/mandate-file';
import { describeGrant } from '@actect/home/internal/policy/describe';
import { type PolicyFlags, policyFrom } from '@actect/home/internal/policy/flags';
import { columns, note, print, printJson } from '../output.js';
import type { Tool } from '../relay/list-tools.js';
import type { ServerFlags } from '../relay/server-flags.js';

export interface OutputFlags {
  readonly out: string;
  readonly json?: boolean;
}

interface GrantFlags extends PolicyFlags, ServerFlags, Partial<OutputFlags> {
  readonly to?: string;
  readonly as: string;
  readonly allowAll?: boolean;
  readonly allowNone?: boolean;
  readonly pin?: boolean;
  /** Whether the command stands after "--". Otherwise it may be a stray word, as in `--allow a b`. */
  readonly isCommandSetOff?: boolean;
  readonly listTools?: boolean;
  readonly draft?: string;
}

export async function grant(home: Home, flags: GrantFlags, command: string[]): Promise<void> {
  const askServer = async () => (await import('../relay/list-tools.js')).listTools(home, flags, command);
  if (flags.listTools) return showTools((await askServer()).tools, flags);
  if (flags.draft !== undefined) return writeDraft((await askServer()).tools, flags.draft);
  if (!flags.allowAll && command.length > 0 && !flags.isCommandSetOff) {
    throw usageError(
      `${quote(command[0] as string)} follows no flag; to allow several tools, repeat --allow, and put a server's command after "--"`,
    );
  }
  const { to, out } = flags;
  if (to === undefined || out === undefined) throw usageError('give --to NAME and --out FILE');

  const policy = await policyFrom(
    flags.allowAll ? { ...flags, session: [...(flags.session ?? []), 'resources', 'prompts'] } : flags,
  );
  const isServerNamed = flags.allowAll || flags.pin || command.length > 0 || flags.upstream;
  const mandate = await grantMandate(home, policy, {
    ...flags,
    to,
    askServer: isServerNamed ? askServer : undefined,
  });
  await publish(home, [mandate], { out, json: flags.json });
}

/** Writes a new mandate's file, and says what it grants. */
export async function publish(home: Home, chain: HeldChain, { out, json }: OutputFlags): Promise<void> {
  const [mandate] = chain;
  writeTokens(out, splitMandate(chain));
  await recordMandate(home, chain, out);
  if (out === STANDARD_STREAM) for (const line of describeGrant(mandate)) note(line);
  else if (json) printJson({ out, claims: mandate.claims });
  else print(...describeGrant(mandate), `Written to ${out}`);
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
