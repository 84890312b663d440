import { writeFile } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';
import type { Audit } from '@actect/audit';
import { describeTrustFile, packReport } from '@actect/audit/internal';
import { readKeptRequest } from '@actect/mcp-bind';
import { openSqliteStore } from '@actect/store/sqlite';
import { renderReport } from '@actect/viewer';
import { heading, PocError, print } from '../command.js';
import type { Folder } from '../folder.js';
import { auditFolder } from '../verify/audit-folder.js';

export function showLastDecisions({ run }: Audit): void {
  heading('Last five server audit entries');
  const decided = run?.calls.filter(({ verdict }) => verdict !== 'unknown') ?? [];
  for (const { line, time, subject, action, verdict, rule } of decided.slice(-5)) {
    const when = new Date(time * 1000).toISOString().replace('.000', '');
    const columns = [`line ${line}`.padEnd(8), when, subject.padEnd(12), action.padEnd(22), verdict];
    print(`  ${[...columns, rule?.code ?? []].flat().join('  ')}`);
  }
}

/** The audit tells this from the ledgers alone, which hold no argument and no result. */
export function showMarks({ run }: Audit): void {
  heading('What the audit says of each call');
  for (const { tool, verdict, marks, rule } of run?.calls ?? []) {
    if (tool === undefined) continue;
    const remark = verdict === 'allowed' ? marks && `set the mark ${marks.join(' and ')}` : rule?.text;
    print(`  ${tool.padEnd(12)} ${verdict.padEnd(9)} ${remark ?? ''}`.trimEnd());
  }
}

/** With the request bodies that the server kept, the audit can check constraints, and the page shows arguments. */
export async function writeReport(folder: Folder): Promise<void> {
  const store = await openSqliteStore(folder.file('state'));
  const audit = await auditFolder(folder, (ect) => readKeptRequest(ect, store)).finally(() => store.close());
  const report = packReport(audit, describeTrustFile('trust.json', await folder.trust()));
  await writeFile(folder.file('report'), renderReport(report), { mode: 0o600 });
  heading('Report');
  print(audit.summary, `Open ${pathToFileURL(folder.file('report'))}`);
  if (audit.status !== 'verified') throw new PocError('the ledgers do not verify; the report says why', 1);
}
