import type { Home } from '../home.js';
import { keptCalls, nothingKept } from './kept-calls.js';
import { Learner } from './learner.js';

/** Learns from the kept calls that ran, of one server or of all. `audiences` are the servers that they went to. */
export async function learnFrom(
  home: Home,
  server?: string,
): Promise<{ learner: Learner; audiences: string[] }> {
  const servers = server === undefined ? undefined : [server];
  const learner = new Learner();
  const audiences = new Set<string>();
  for await (const { call, decision, ran } of keptCalls(home, servers)) {
    if (ran && learner.add(call)) audiences.add(decision.audience);
  }
  if (learner.calls === 0) throw nothingKept('request of a call that ran', servers);
  return { learner, audiences: [...audiences].sort() };
}
