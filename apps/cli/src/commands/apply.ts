import { applyConfig } from '@actect/home/internal/config/apply';
import { describePlan } from '@actect/home/internal/config/describe';
import { isEmpty } from '@actect/home/internal/config/plan';
import type { Home } from '@actect/home/internal/home';
import { counted } from '@actect/home/internal/text';
import { confirm } from '../confirm.js';
import { EXIT } from '../exit-codes.js';
import { note, print } from '../output.js';

export async function apply(home: Home, flags: { yes?: boolean }): Promise<number> {
  let unaccepted = 0;
  const plan = await applyConfig(home, {
    async accept(server, { summary, diff, seen }) {
      print(`${server}: ${summary}`, ...diff.map((line) => `  ${line}`));
      const canAsk = seen.length === 1 && !flags.yes && process.stdin.isTTY;
      if (canAsk && (await confirm('Accept this definition?'))) return true;
      unaccepted++;
      return false;
    },
    confirm(proposed) {
      print(...describePlan(proposed));
      return confirm('Apply this?', flags);
    },
  });
  if (!plan) print('Nothing was changed.');
  else if (isEmpty(plan)) print(`Nothing to change: the guards already run ${home.configPath}.`);
  else print('Applied. Running guards follow it from their next call.');
  if (unaccepted > 0) {
    note(
      `the pin stays on ${counted(unaccepted, 'changed definition')}, which an enforcing guard refuses; only a person can accept one, by running "${home.command('apply')}" at a terminal without --yes`,
    );
  }
  return plan ? EXIT.success : EXIT.refused;
}
