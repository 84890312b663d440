import { decodeMandate, type Mandate, verifyMandate } from '@actect/act';
import { ActectError, type JsonValue, resolveKey, verifyJws } from '@actect/core';
import { systemClock } from '@actect/core/internal';
import { isStoreFault } from '@actect/home/internal/audit/sources';
import { lastSeen } from '@actect/home/internal/definitions';
import { codeOf, messageOf } from '@actect/home/internal/errors';
import { parseFile } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { audiencesOf, splitTokens } from '@actect/home/internal/mandate-file';
import { pinChanges } from '@actect/home/internal/pin-changes';
import { describeGrant } from '@actect/home/internal/policy/describe';
import { isRevoked } from '@actect/home/internal/state';
import { formatTime } from '@actect/home/internal/text';
import { type ReadToken, readToken } from '@actect/home/internal/tokens';
import { keysOf, readTrust } from '@actect/home/internal/trust';
import { decodeCheckpoint, splitCheckpoints, verifyCheckpoint } from '@actect/jep-ledger';
import type { ImportedTrust } from '@actect/mcp-bind';
import { EXIT } from '../exit-codes.js';
import { columns, noteError, print, printJson, toJson } from '../output.js';

/** `unverified` means that this home lacks the key, does not trust the issuer, or cannot read its revocations. */
interface Check {
  readonly status: 'valid' | 'expired' | 'revoked' | 'unverified' | 'invalid';
  readonly code?: string;
  readonly reason?: string;
}

interface Item {
  readonly json: { readonly kind: string };
  readonly lines: readonly string[];
  check(trust: ImportedTrust): Promise<Check>;
}

const TIME_CLAIMS = ['iat', 'nbf', 'exp', 'exec_ts'];
const LACK_OF_TRUST = /(KEY_UNKNOWN|ISSUER_UNTRUSTED)$/;

export async function inspect(home: Home, { json }: { json?: boolean }, file: string): Promise<number> {
  const items = await parseFile(file, 'the file', (text) => readItems(home, text));
  const trust = home.exists ? await readTrust(home) : undefined;
  const checked: (Item & { result: Check })[] = [];
  for (const item of items) {
    const result: Check = trust
      ? await item.check(trust).catch(toCheck)
      : { status: 'unverified', reason: 'there is no home' };
    checked.push({ ...item, result });
  }
  if (json) printJson(checked.map((item) => ({ ...item.json, ...item.result })));
  else {
    for (const [index, { json, lines, result }] of checked.entries()) {
      const why = [result.reason, result.code && `(${result.code})`].filter(Boolean).join(' ');
      print(
        ...(index > 0 ? [''] : []),
        `${json.kind}: ${result.status}${why && `, ${why}`}`,
        ...lines.map((line) => `  ${line}`),
      );
    }
  }
  return checked.some(({ result }) => result.status === 'invalid') ? EXIT.refused : EXIT.success;
}

function readItems(home: Home, text: string): Item[] {
  if (text.includes('\n— ')) return splitCheckpoints(text.replaceAll('\r\n', '\n')).map(checkpointItem);
  const tokens = splitTokens(text).map(readToken);
  const mandates = tokens.map(({ kind, token }) => (kind === 'mandate' ? decodeMandate(token) : undefined));
  return tokens.map((token, index) => {
    const mandate = mandates[index];
    if (!mandate) return tokenItem(token);
    const ancestors = mandates.slice(index + 1, index + 1 + (mandate.claims.del?.depth ?? 0));
    return mandateItem(
      home,
      token,
      mandate,
      ancestors.filter((ancestor) => ancestor !== undefined),
    );
  });
}

function mandateItem(
  home: Home,
  { kind, header, claims }: ReadToken,
  mandate: Mandate,
  ancestors: Mandate[],
): Item {
  const { jti, iat, exp } = mandate.claims;
  const chain = [mandate, ...ancestors];
  const changes = changesUnder(home, mandate);
  const json = { kind, header, claims, ...(changes.length > 0 && { changes }) };
  return {
    json,
    lines: [
      ...describeGrant(mandate),
      `Id: ${jti}, issued ${formatTime(iat)}`,
      ...changes.flatMap(({ audience, summary, diff }) => [
        `At ${audience}: ${summary}`,
        ...diff.map((line) => `  ${line}`),
      ]),
      ...(changes.length > 0 ? ['To accept what has changed, grant the mandate again with --pin'] : []),
    ],
    async check({ keys, issuers: trustedIssuers }) {
      const isExpired = exp <= systemClock();
      await verifyMandate(chain, keys, {
        audience: 'unchecked',
        trustedIssuers,
        now: isExpired ? iat : undefined,
      });
      try {
        const revoked = await isRevoked(home, chain).catch(() => isRevoked(home, chain, 'store'));
        return { status: revoked ? 'revoked' : isExpired ? 'expired' : 'valid' };
      } catch (error) {
        if (!isStoreFault(error)) throw error;
        if (isExpired) return { status: 'expired' };
        const reason = `its signatures hold, but the store cannot say whether it is revoked: ${messageOf(error)}`;
        return { status: 'unverified', code: codeOf(error), reason };
      }
    },
  };
}

/** Where the servers, as this home last saw them, differ from what the mandate pins. */
function changesUnder(home: Home, mandate: Mandate) {
  const { cap } = mandate.claims;
  if (!cap.some(({ constraints }) => constraints?.pin)) return [];
  return audiencesOf(mandate).flatMap((audience) => {
    try {
      return pinChanges(cap, lastSeen(home, audience)).map((change) => ({ audience, ...change }));
    } catch (error) {
      noteError(error);
      return [];
    }
  });
}

/** Such a token is evidence, so its signature is checked as of its own time. `actect verify` checks the rest. */
function tokenItem({ kind, token, header, claims }: ReadToken): Item {
  const show = (name: string, value: JsonValue) =>
    TIME_CLAIMS.includes(name) && typeof value === 'number' ? formatTime(value) : toJson(value);
  const json = { kind, header, claims };
  return {
    json,
    lines: columns(
      [...Object.entries(header), ...Object.entries(claims)].map(([name, value]) => [
        name,
        show(name, value),
      ]),
    ),
    async check({ keys }) {
      const now = Number(claims.exec_ts ?? claims.iat ?? systemClock());
      const owner = String(kind === 'record' ? claims.sub : claims.iss);
      const found = await resolveKey(keys, { kid: String(header.kid), owner, now });
      await verifyJws(token, found.key);
      return { status: 'valid', reason: `signed by ${found.owner}; only the signature was checked` };
    },
  };
}

function checkpointItem(note: string): Item {
  const { origin, size, rootHash } = decodeCheckpoint(note);
  const json = {
    kind: 'checkpoint',
    origin,
    size: Number(size),
    rootHash,
  };
  return {
    json,
    lines: [`${size} events of ${origin}, with the root ${json.rootHash}`],
    async check(trust) {
      const keys = keysOf(trust, origin);
      if (keys.length === 0) return { status: 'unverified', reason: 'no key of this log is trusted' };
      const { kid } = await verifyCheckpoint(note, keys);
      if (trust.keyring.resolve({ kid })?.compromised)
        throw new ActectError('KEY_COMPROMISED', 'its key is marked as compromised');
      return { status: 'valid' };
    },
  };
}

function toCheck(error: unknown): Check {
  if (!(error instanceof ActectError) || error.code.startsWith('STORE_')) throw error;
  return {
    status: LACK_OF_TRUST.test(error.code) ? 'unverified' : 'invalid',
    code: error.code,
    reason: error.message,
  };
}
