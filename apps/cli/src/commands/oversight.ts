import { decodeMandate } from '@actect/act';
import { parseJson } from '@actect/core';
import { isJsonObject } from '@actect/core/internal';
import { usageError } from '@actect/home/internal/errors';
import { parseFile, STANDARD_STREAM } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { type HeldChain, splitTokens, writeTokens } from '@actect/home/internal/mandate-file';
import { pendingCalls, signAnswer, submitAnswer, submitRevocation } from '@actect/home/internal/oversight';
import { submitDirectiveIn } from '@actect/home/internal/restrictions';
import { formatTime } from '@actect/home/internal/text';
import { type PendingApproval, toolName } from '@actect/mcp-bind';
import { note, print, printJson, toJson } from '../output.js';
import { readToken } from '../tokens.js';

export interface SigningFlags {
  readonly as?: string;
  readonly out?: string;
}

interface AnswerFlags extends SigningFlags {
  readonly from?: string;
  readonly ttl?: number;
}

export async function pending(home: Home, { json }: { json?: boolean }): Promise<void> {
  const calls = await pendingCalls(home);
  if (json) {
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
    note(`answer with "${home.command('approve', 'ID')}" or "deny"`);
  }
}

export const approve = (home: Home, flags: AnswerFlags, id: string) => answer(home, flags, id, true);
export const deny = (home: Home, flags: AnswerFlags, id: string) => answer(home, flags, id, false);

async function answer(home: Home, flags: AnswerFlags, id: string, approved: boolean): Promise<void> {
  const { from, out, ttl: lifetime } = flags;
  if (from !== undefined && out === undefined)
    throw usageError('--from needs --out, since the call waits in another home');
  const calls = from === undefined ? await pendingCalls(home) : await readPendingFile(from);
  const { call, token } = await signAnswer(home, calls, id, { as: flags.as, approved, lifetime });
  if (out === undefined) await submitAnswer(home, call.audience, token);
  else writeTokens(out, [token]);

  const effect = approved ? 'Approved: it runs once, when the agent makes the same call again' : 'Denied';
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
  const [mandate, ...ancestors] = chain;
  if (mandate) return applyRevocation(home, statement.token, [mandate, ...ancestors]);
  const { aud, jti, approved, directive } = statement.claims;
  if (statement.kind === 'directive') {
    await submitDirectiveIn(home, statement.token);
    return print(`Applied the directive ${directive}`);
  }
  await submitAnswer(home, String(aud), statement.token);
  print(`${approved ? 'Approved' : 'Denied'} ${jti}`);
}

export async function applyRevocation(home: Home, token: string, chain: HeldChain): Promise<void> {
  const [mandate] = chain;
  await submitRevocation(home, token, chain);
  const reach = home.postgres ? 'that database' : 'this home';
  print(
    `Revoked ${mandate.claims.jti} of ${mandate.claims.sub}, with the mandates that it renews and all delegated from them, for the guards that use ${reach}`,
  );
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
