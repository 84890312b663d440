// A tool that does next to nothing, so that the guard's share of a call is as large as it can be.
import { z } from 'zod';

export const SERVER_INFO = { name: 'bench', version: '1' };
export const CALL = { name: 'search', arguments: { query: 'quarterly reports', limit: 10 } };
export const inputSchema = z.object({ query: z.string(), limit: z.number() });

export function search({ query }: { query: string }) {
  return { content: [{ type: 'text' as const, text: `Nothing is known about ${query}.` }] };
}
