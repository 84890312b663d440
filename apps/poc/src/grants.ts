import { issueMandate, type Mandate } from '@actect/act';
import { SESSION_ACTIONS } from '@actect/mcp-bind';
import { type Folder, SERVER } from './folder.js';

export const SESSION = [SESSION_ACTIONS.initialize, SESSION_ACTIONS.listTools, SESSION_ACTIONS.other];
/** Seconds. Long enough for a large model on a laptop. */
export const MANDATE_LIFETIME = 3600;

export async function grantResearch(folder: Folder, purpose: string): Promise<Mandate> {
  const cap = [...SESSION, 'mcp.search', 'mcp.summarize'];
  const parties = { iss: 'user', sub: 'agent', aud: SERVER };
  return issueMandate(
    { ...parties, task: { purpose }, cap, lifetime: MANDATE_LIFETIME },
    await folder.key('user'),
  );
}
