// The client's side of `tools/list`, for a guard or a relay that needs the list for itself.
import type { JsonObject } from '@actect/core';
import { asObject } from '@actect/core/internal';

/** Sends one request, and gives its reply. */
export type Ask = (method: string, params: JsonObject) => Promise<JsonObject>;

const MAX_PAGES = 1000;
/** The members of `_meta` by which a request without a session introduces its client. */
const INTRODUCTION = /^io\.modelcontextprotocol\/(protocolVersion|client)/;

/** The `_meta` with which a server takes a request to come from the same client as one that had `meta`. */
export function introductionIn(meta: JsonObject): JsonObject | undefined {
  const members = Object.entries(meta).filter(([name]) => INTRODUCTION.test(name));
  return members.length > 0 ? Object.fromEntries(members) : undefined;
}

/** The tools on each page of a server's list, as it defines them. */
export async function* toolPages(ask: Ask, _meta?: JsonObject): AsyncGenerator<JsonObject[]> {
  let cursor: unknown;
  for (let page = 0; page < MAX_PAGES; page++) {
    const reply = await ask('tools/list', { cursor, _meta } as JsonObject);
    const { tools, nextCursor } = asObject(reply.result);
    if (!Array.isArray(tools)) throw refusalIn(reply);
    yield tools.map(asObject);
    if (!nextCursor) return;
    cursor = nextCursor;
  }
  throw new Error(`its list has over ${MAX_PAGES} pages`);
}

export function refusalIn({ error }: JsonObject): Error {
  return new Error(String(asObject(error).message ?? 'its reply has no list'));
}

const OWN_ID_PREFIX = 'actect-list-';

/** The id of a request in the guard's own listing. A client cannot guess it, and never sees the reply. */
export function newListingId(): string {
  return OWN_ID_PREFIX + crypto.randomUUID();
}

export function isListingId(id: unknown): boolean {
  return typeof id === 'string' && id.startsWith(OWN_ID_PREFIX);
}
