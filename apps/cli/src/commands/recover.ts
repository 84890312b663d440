import type { Home } from '@actect/home/internal/home';
import { recoverLedger } from '@actect/home/internal/recovery';
import { hasWitnesses } from '@actect/home/internal/witnesses/policy';
import { note, print, printJson } from '../output.js';

export async function recover(home: Home, { json }: { json?: boolean }): Promise<void> {
  const recovery = await recoverLedger(home);
  const { oldLog, newLog, keptIn, unreadable } = recovery;
  if (json) printJson(recovery);
  else {
    print(
      `The log ${oldLog} is kept as evidence in ${home.postgres ? `the schema ${keptIn}` : keptIn}`,
      `The log ${newLog} continues it, with the revocations and spending that it or the store still held`,
    );
  }
  if (unreadable > 0) note(`${unreadable} of the old log's lines could not be read`);
  note('if both the log and the store lost their latest entries, revoke again what was revoked meanwhile');
  note(`restart the guards, and give auditors the new log's key with "${home.command('trust', 'export')}"`);
  if (hasWitnesses(home))
    note(
      `enrol the new log with the witnesses, under the key that "${home.command('trust', 'export', '--vkey')}" prints`,
    );
}
