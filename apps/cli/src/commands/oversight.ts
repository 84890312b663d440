import type { Mandate } from '@actect/act';
import { decodeMandate } from '@actect/act';
import { parseJson } from '@actect/core';
import { isJsonObject } from '@actect/core/internal';
import { type DeskOptions, openDesk } from '@actect/home/internal/desk/desk';
import { usageError } from '@actect/home/internal/errors';
import { parseFile, STANDARD_STREAM } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { splitTokens, writeTokens } from '@actect/home/internal/mandate-file';
import { signAnswer } from '@actect/home/internal/oversight';
import { closing } from '@actect/home/internal/storage';
import { formatTime } from '@actect/home/internal/text';
import { readToken } from '@actect/home/internal/tokens';
import { type PendingApproval, toolName } from '@actect/mcp-bind';
import { note, print, printJson, toJson } from '../output.js';

export interface SigningFlags extends DeskOptions {
  readonly out?: string;
}

interface AnswerFlags extends SigningFlags {
  readonly from?: string;
  readonly ttl?: number;
  readonly reason?: string;
}

export async function pending(home: Home, flags: DeskOptions & { json?: boolean }): Promise<void> {
  const calls = await closing(openDesk(home, flags), (desk) => desk.pending());
  if (flags.json) {
    printJson(
      calls.map(({ id, action, arguments: args, ...rest }) => ({
        id,
        action,
        arguments: args,
        tool: toolName(action),
        ...rest,
      })),
    );
  } else if (calls.length === 0) {
    note('no call waits for approval');
  } else {
    print(...calls.flatMap((call) => [...describeCall(call), '']));
    note(
      `answer with "${home.command('approve', 'ID', ...(flags.gateway ? ['--gateway', flags.gateway.origin + flags.gateway.pathname] : []))}" or "deny"`,
    );
  }
}

export const approve = (home: Home, flags: AnswerFlags, id: string) => answer(home, flags, id, true);
export const deny = (home: Home, flags: AnswerFlags, id: string) => answer(home, flags, id, false);

async function answer(home: Home, flags: AnswerFlags, id: string, approved: boolean): Promise<void> {
  const { from, out, ttl: lifetime } = flags;
  if (from !== undefined && out === undefined)
    throw usageError('--from needs --out, since the call waits in another home');
  const call = await closing(openDesk(home, flags), async (desk) => {
    const calls = from === undefined ? await desk.pending() : await readPendingFile(from);
    const { call, token } = await signAnswer(home, calls, id, { ...flags, approved, lifetime });
    if (out === undefined) await desk.submit([token]);
    else writeTokens(out, [token]);
    return call;
  });

  const effect = approved
    ? 'Approved: it runs once, now if the agent is still waiting, or else when it makes the same call again'
    : 'Denied';
  if (out !== STANDARD_STREAM) print(...describeCall(call), out === undefined ? effect : toSubmit(out));
}

/** The file holds an approval or a directive alone, or a revocation and then the chain that it ends. */
export async function submit(home: Home, _flags: object, file: string): Promise<void> {
  const { statement, chain } = await parseFile(file, 'the file', (text) => {
    const [first = '', ...rest] = splitTokens(text);
    const statement = readToken(first);
    if (!(rest.length === 0 ? ['approval', 'directive'] : ['revocation']).includes(statement.kind)) {
      throw new Error(
        'it is not what "approve", "deny", "revoke", "pause", "resume" or "marks" write with --out',
      );
    }
    return { statement, chain: rest.map((token) => decodeMandate(token)) };
  });
  await closing(openDesk(home), (desk) => desk.submit([statement.token, ...chain.map(({ token }) => token)]));
  const { jti, approved, directive } = statement.claims;
  if (chain[0]) print(describeRevocation(home, chain[0]));
  else print(directive ? `Applied the directive ${directive}` : `${approved ? 'Approved' : 'Denied'} ${jti}`);
}

export function describeRevocation(home: Home, { claims }: Mandate, gateway?: URL): string {
  const reach = gateway ? `the home of ${gateway.origin}` : home.postgres ? 'that database' : 'this home';
  return `Revoked ${claims.jti} of ${claims.sub}, with the mandates that it renews and all delegated from them, for the guards that use ${reach}`;
}

function readPendingFile(path: string): Promise<PendingApproval[]> {
  const isCall = (call: unknown) =>
    isJsonObject(call) &&
    [call.id, call.audience, call.subject, call.action, call.salt].every(
      (member) => typeof member === 'string',
    ) &&
    isJsonObject(call.arguments) &&
    Array.isArray(call.chain);
  return parseFile(path, 'the file of pending calls', (text) => {
    const calls = parseJson(text, { maxDepth: 128 });
    if (!Array.isArray(calls) || !calls.every(isCall))
      throw new Error('it is not what "actect pending --json" prints');
    return calls as unknown as PendingApproval[];
  });
}

/** Every argument in full: an approver must see all that they sign for. */
function describeCall({
  id,
  action,
  audience,
  chain,
  arguments: args,
  requestedAt,
  cause,
}: PendingApproval): string[] {
  const { sub, task } = decodeMandate(chain[0] as string).claims;
  return [
    `${id}  ${formatTime(requestedAt)}`,
    `  ${sub} asks ${audience} for ${toolName(action) ?? action} (purpose: ${task.purpose})`,
    ...(cause && cause.rule !== 'oversight' ? [`  It waits because ${cause.reason}`] : []),
    ...Object.entries(args).map(
      ([name, value]) => `    ${/^[\w-]+$/.test(name) ? name : toJson(name)}: ${toJson(value)}`,
    ),
  ];
}

export function toSubmit(file: string): string {
  return `Signed, and not yet in force: take ${file} to the guard's home and run "actect submit" on it`;
}
