// Lengthens a home's ledger far faster than a guard could, with copies of its last call. Each copy has an ECT of its
// own that the agent's key has signed, so an audit does all its work on it, and fails if a copy is wrong.
import { createPrivateKey, randomUUID, sign } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodeMandate } from '@actect/act';
import { type DecisionEvidence, type EntryEvidence, type Evidence, readEvidence } from '@actect/guard';
import { eventsOfEntry, SegmentState } from '@actect/guard/internal';
import { Home } from '@actect/home/internal/home';
import { openLedger } from '@actect/home/internal/storage';
import type { JEPEvent, NewEvent } from '@actect/jep-ledger';
import { CallEvents, segmentAt, tailOf } from '@actect/jep-ledger/internal';

const CALLS_IN_A_WRITE = 100;

export interface Copying {
  calls: number;
  secondsApart: number;
  segmentSize: number;
}

/** The store is left behind the ledger, so the next guard rebuilds it. Gives the time of the last copy. */
export async function copyLastCall(
  dir: string,
  { calls, secondsApart, segmentSize }: Copying,
): Promise<number> {
  const ledger = await openLedger(new Home({ home: dir }));
  const tail = tailOf(ledger);
  let state = new SegmentState();
  const latest = new Map<string | undefined, Evidence | undefined>();
  const take = (event: JEPEvent) => {
    const evidence = readEvidence(event);
    if (evidence?.kind === 'segment') state = new SegmentState();
    state.add(event, evidence);
    latest.set(evidence?.kind, evidence);
  };
  await tail.read(await segmentAt(ledger.storage, tail.segmentOffset()), tail.position(), take);
  tail.watch(take, 'cursor');
  const decision = latest.get('decision') as Evidence & DecisionEvidence;
  const copy = copier(dir, decision, latest.get('outcome') as Evidence);

  const timeOf = (count: number) => Math.floor(decision.time + count * secondsApart);
  for (let done = 0; done < calls; done += CALLS_IN_A_WRITE) {
    const counts = Array.from(
      { length: Math.min(CALLS_IN_A_WRITE, calls - done) },
      (_, index) => done + index + 1,
    );
    await ledger.appendGroup(counts.flatMap((count) => copy(decision.order + count, timeOf(count))));
    if (tail.position().offset - tail.segmentOffset() < segmentSize) continue;
    const now = timeOf(done + counts.length);
    await tail.openSegment(() =>
      state.opening(now).flatMap((entry) => eventsOfEntry(actorOf(entry), entry, now)),
    );
  }
  await ledger.close();
  return timeOf(calls);
}

const actorOf = (entry: EntryEvidence) =>
  entry.kind === 'mandate' ? decodeMandate(entry.chain[0] ?? '').claims.iss : 'actect';

function copier(dir: string, decision: Evidence & DecisionEvidence, outcome: Evidence) {
  const key = createPrivateKey({
    key: JSON.parse(readFileSync(join(dir, 'keys/agent.jwk'), 'utf8')),
    format: 'jwk',
  });
  const [header, payload = ''] = decision.ect.split('.');
  let claims = JSON.parse(Buffer.from(payload, 'base64url').toString());
  const [mandate] = claims.pred;
  return (order: number, time: number): NewEvent[] => {
    claims = { ...claims, iat: time, exp: time + 60, jti: randomUUID(), pred: [mandate, claims.jti] };
    const signed = `${header}.${Buffer.from(JSON.stringify(claims)).toString('base64url')}`;
    const signature = sign('sha256', Buffer.from(signed), { key, dsaEncoding: 'ieee-p1363' });
    const actect = { ...decision, ect: `${signed}.${signature.toString('base64url')}`, order, time };
    const call = new CallEvents({ actor: claims.iss, tool_name: decision.action });
    return [
      { ...call.requested, metadata: { actect } },
      call.running,
      call.succeeded({ actect: { ...outcome, time } }),
    ];
  };
}
