import { applyConfig } from '@actect/home/internal/config/apply';
import { describePlan } from '@actect/home/internal/config/describe';
import type { Home } from '@actect/home/internal/home';
import { confirm } from '../confirm.js';
import { EXIT } from '../exit-codes.js';
import { print } from '../output.js';

export async function apply(home: Home, flags: { yes?: boolean }): Promise<number> {
  const plan = await applyConfig(home, {
    confirm(proposed) {
      print(...describePlan(proposed));
      return confirm('Apply this?', flags);
    },
  });
  if (!plan) print('Nothing was changed.');
  else if (plan.changes.length === 0) print(`Nothing to change: the guards already run ${home.configPath}.`);
  else print('Applied. Running guards follow it from their next call.');
  return plan ? EXIT.success : EXIT.refused;
}
