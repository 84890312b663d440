// The original proof of concept: one mandate, two tools and one record, on the `poc` profile.
import { grantResearch } from '../grants.js';
import { runAgent, type Stage, type Work } from './agent.js';
import { say } from './transcript.js';

const PURPOSE = 'Search for quantum entanglement, then summarize what you found with the summarize tool.';

export async function research(stage: Stage): Promise<Work> {
  const { token } = await grantResearch(stage.folder, PURPOSE);
  say('user', 'grants', `agent: ${PURPOSE}`);
  return runAgent(stage, {
    name: 'agent',
    profile: 'poc',
    mandate: token,
    purpose: PURPOSE,
    needs: ['search', 'summarize'],
    script: [
      () => ({ tool: 'search', args: { query: 'entangled particles' } }),
      ([found]) => ({ tool: 'summarize', args: { text: found } }),
      ([, summary]) => `In short: ${summary}`,
    ],
  });
}
