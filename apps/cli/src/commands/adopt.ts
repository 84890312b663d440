import { describePlan } from '@actect/home/internal/config/describe';
import type { Home } from '@actect/home/internal/home';
import { adoptHost } from '@actect/home/internal/hosts/adopt';
import { describeRestorations, describeSurvey } from '@actect/home/internal/hosts/describe';
import type { HostName } from '@actect/home/internal/hosts/hosts';
import { undoAdoption } from '@actect/home/internal/hosts/undo';
import { confirm } from '../confirm.js';
import { EXIT } from '../exit-codes.js';
import { LAUNCHER } from '../launcher.js';
import { note, print } from '../output.js';

interface AdoptFlags {
  readonly file?: string;
  readonly yes?: boolean;
  readonly undo?: boolean;
}

export async function adopt(home: Home, flags: AdoptFlags, host: HostName): Promise<number> {
  if (flags.undo) return undo(home, flags, host);
  const outcome = await adoptHost(home, host, {
    launcher: LAUNCHER,
    file: flags.file,
    show: (found) => print(...describeSurvey(home, host, found)),
    confirm: () => confirm('Make these changes?', flags),
    confirmListed(plan) {
      print(`${home.configPath} already has these, which are not applied yet:`, ...describePlan(plan));
      return confirm('Apply them too?', flags);
    },
  });
  if (outcome !== 'adopted') {
    print(outcome === 'unchanged' ? 'Nothing to change.' : 'Nothing was changed.');
    return outcome === 'unchanged' ? EXIT.success : EXIT.refused;
  }
  print(`Adopted. If ${host} is running, restart it once.`);
  if (home.postgres) note('add ACTECT_POSTGRES_URL, and any schema, to each entry\'s "env"');
  note(`next: work as usual for a while, and then run "${home.command('learn', 'NAME')}"`);
  return EXIT.success;
}

async function undo(home: Home, flags: AdoptFlags, host: HostName): Promise<number> {
  const restored = await undoAdoption(home, host, {
    file: flags.file,
    confirm(restorations) {
      print(...describeRestorations(restorations));
      return confirm('Take the guards out?', flags);
    },
  });
  if (!restored) print('Nothing was changed.');
  else if (restored.length === 0) print(`Nothing to undo: ${home.path} has no such file of ${host} adopted.`);
  else print(`Undone. If ${host} is running, restart it. The servers' policies stay in ${home.configPath}.`);
  return restored ? EXIT.success : EXIT.refused;
}
