// Makes actect.yaml count: signs a mandate for each server, and writes the snapshot that the guards follow.
import type { Home } from '../home.js';
import { commitSnapshot, settledSnapshot } from './commit.js';
import { configTextOrNew, saveConfigText } from './edit.js';
import { readConfig, readConfigText } from './file.js';
import { isEmpty, type Plan, type PlanOptions, planApply } from './plan.js';
import { ensureServerKeys } from './server-keys.js';
import { mandatesOf, withConfigLock } from './snapshot.js';

export interface ApplyOptions extends PlanOptions {
  /** Is shown the plan, unless that changes nothing. If it gives false or throws, nothing changes. */
  confirm(plan: Plan): boolean | Promise<boolean>;
  /** Changes the file's text first, with the functions of edit.ts. The result is saved only with the plan. */
  edit?(text: string): string;
}

/** Gives the plan that was carried out, or nothing if it was declined. */
export function applyConfig(
  home: Home,
  { confirm, edit, ...options }: ApplyOptions,
): Promise<Plan | undefined> {
  // The lock is held while the person reads, so that they agree to a change from what really runs.
  return withConfigLock(home, async () => {
    const saved = edit ? configTextOrNew(home) : readConfigText(home);
    const stated = await readConfig(home, saved);
    const text = edit?.(saved) ?? saved;
    const config = text === saved ? stated : await readConfig(home, text);
    const plan = await planApply(home, config, await settledSnapshot(home), options);
    if (!isEmpty(plan) && !(await confirm(plan))) return undefined;

    if (text !== saved) saveConfigText(home, text);
    await ensureServerKeys(
      home,
      plan.servers.map(({ name }) => name),
    );
    if (isEmpty(plan)) return plan;
    const before = new Set(plan.changes.flatMap((change) => mandatesOf(change.before)));
    const after = new Set(plan.changes.flatMap((change) => mandatesOf(change.after)));
    await commitSnapshot(
      home,
      plan.servers,
      {
        record: [...after].filter((mandate) => !before.has(mandate)),
        revoke: [...before].filter(
          (mandate) => !after.has(mandate) && plan.lapses.get(mandate) !== 'revoked',
        ),
      },
      plan.segmentSize && { segmentSize: plan.segmentSize.after },
    );
    return plan;
  });
}
