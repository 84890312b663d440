// The original verifier's output, from an audit's result. Nothing is verified here.
import { type Audit, formatAudit, type Run } from '@actect/audit';
import { heading, PocError, print } from '../command.js';

const short = (jti: string) => jti.slice(0, 8);
const list = (items: readonly string[]) => `[${items.join(', ')}]`;

/** Prints the verdict on both ledgers, then the latest run. It throws if either falls short. */
export function showVerification(audit: Audit): void {
  heading('Verifier');
  if (audit.status !== 'verified') {
    print(...formatAudit(audit).trimEnd().split('\n'));
    throw new PocError('the ledgers do not verify', 1);
  }
  print(audit.summary, ...audit.unchecked.map(({ message }) => `Not checked: ${message}`), '');
  const run = latestRun(audit.run as Run);
  showChecks(run, !audit.unchecked.some(({ code }) => code === 'PREDECESSORS'));
  showRun(run);
}

type LatestRun = Pick<Run, 'mandates' | 'calls' | 'records'>;

function latestRun({ mandates, calls, records }: Run): LatestRun {
  const roots = new Map<string | undefined, string | undefined>();
  for (const { id, parent } of mandates) roots.set(id, parent ? roots.get(parent) : id);
  const last = records.at(-1);
  if (!last) throw new PocError('the ledger holds no record, so no run has finished', 1);
  const isInRun = (id: string | undefined) => roots.get(id) === roots.get(last.mandate);
  return {
    mandates: mandates.filter(({ id }) => isInRun(id)),
    calls: calls.filter(({ mandate }) => isInRun(mandate)),
    records: records.filter(({ mandate }) => isInRun(mandate)),
  };
}

function showChecks({ mandates, calls, records }: LatestRun, knowsEveryPredecessor: boolean): void {
  const toolCalls = calls.filter(({ tool }) => tool !== undefined).length;
  print(
    ...mandates.map(({ claims }) => `mandate  verified   jti=${short(claims.jti)}`),
    `ects     verified   n=${calls.length} (tool-calls=${toolCalls}, session=${calls.length - toolCalls})`,
    ...records.map(({ claims }) => `record   verified   jti=${short(claims.jti)} status=${claims.status}`),
  );
  if (!knowsEveryPredecessor) throw new PocError('some pred names a token that is in neither ledger', 1);
  print('ect-dag  wellformed  every pred is the mandate or a prior ECT');
}

function showRun({ mandates, calls, records }: LatestRun): void {
  heading('Run');
  for (const { claims } of mandates) {
    print(
      `  mandate ${short(claims.jti)}  task=${JSON.stringify(claims.task.purpose)}`,
      `    iss=${claims.iss}  sub=${claims.sub}  aud=${claims.aud}`,
      `    cap=${list(claims.cap.map(({ action }) => action))}`,
    );
  }

  print('', 'Tool-call ECT DAG:');
  const toolCalls = calls.filter(({ tool }) => tool !== undefined);
  for (const { ect, action, verdict } of toolCalls) {
    const { jti = '', pred = [] } = ect.claims ?? {};
    const remark = verdict === 'allowed' ? '' : `  (${verdict})`;
    print(`  ect ${short(jti)}  exec_act=${action.padEnd(13)} pred=${list(pred.map(short))}${remark}`);
  }
  if (toolCalls.length === 0) print('  empty: the agent called no tool');

  print('', `ACT Phase 2 record${records.length > 1 ? 's' : ''}:`);
  for (const { claims } of records) {
    print(
      `  jti=${short(claims.jti)}  exec_act=${claims.exec_act}`,
      `    status=${claims.status}  pred=${list(claims.pred.map(short))}`,
      ...(claims.err ? [`    err=${claims.err.code}  ${claims.err.detail ?? ''}`] : []),
      `    inp_hash=${claims.inp_hash ?? 'none'}  out_hash=${claims.out_hash ?? 'none'}`,
    );
  }
}
