// Writes a learned policy into actect.yaml. It is a proposal: the guards run it only once `apply` has signed it.
import type { Home } from '../home.js';
import { learnedPolicy } from '../learn/document.js';
import { learnFrom } from '../learn/learn.js';
import { saveConfigText, withPolicy, withServer } from './edit.js';
import { readConfig, readConfigText } from './file.js';
import { withConfigLock } from './snapshot.js';

export interface Proposal {
  readonly calls: number;
  /** The policy, with its evidence in comments. */
  readonly text: string;
  /** Whether the server had another policy, which now stands beside the new one as a comment. */
  readonly hasReplaced: boolean;
}

export async function proposePolicy(home: Home, name: string): Promise<Proposal> {
  const { learner } = await learnFrom(home, name);
  const policy = learnedPolicy(learner);
  const text = policy.toString({ lineWidth: 0 });
  return withConfigLock(home, async () => {
    const saved = readConfigText(home);
    await readConfig(home, saved);
    const { edited, hasReplaced } = withPolicy(withServer(saved, name, { mode: 'enforce' }), name, policy);
    await readConfig(home, edited);
    saveConfigText(home, edited);
    return { calls: learner.calls, text, hasReplaced };
  });
}
