// Asks one witness to cosign the log's latest checkpoint: https://c2sp.org/tlog-witness
import { BoundedBuffer, forEachChunk } from '@actect/core/internal';
import type { Checkpoint } from '@actect/jep-ledger';
import { cosignaturesOn, hashToBase64 } from '@actect/jep-ledger/internal';
import type { Witness } from '@actect/jep-ledger/tlog';
import { messageOf } from '../errors.js';
import type { Home } from '../home.js';
import { counted } from '../text.js';
import type { Cosigned, Failure } from './record.js';

export interface Seal {
  readonly checkpoint: Checkpoint;
  readonly tree: string | undefined;
}

export interface ExchangeOptions {
  /** The size that the witness is thought to have cosigned last. */
  readonly from: number;
  readonly send: Home['fetch'];
  readonly signal: AbortSignal;
  latestSeal(): Promise<Seal>;
  prove(from: number, checkpoint: Checkpoint): Promise<string[]>;
}

export class WitnessFailure extends Error {
  readonly kind: Failure['kind'];

  /** The reason never holds the witness's URL, which may have a secret in it, or any text that it sent. */
  constructor(kind: Failure['kind'], reason: string) {
    super(reason);
    this.kind = kind;
  }
}

const TIMEOUT_SECONDS = 10;
const MAX_ANSWER_BYTES = 64 * 1024;
/** Other guards of the home may move the witness on between two of our requests. */
const MAX_REQUESTS = 4;

export async function requestCosignature(witness: Witness, options: ExchangeOptions): Promise<Cosigned> {
  let { from } = options;
  for (let requests = 0; requests < MAX_REQUESTS; requests++) {
    const { checkpoint, tree } = await options.latestSeal();
    if (from > checkpoint.size) {
      const reason = `it has cosigned ${counted(from, 'event')}, and the ledger has sealed only ${checkpoint.size}`;
      throw new WitnessFailure('conflict', reason);
    }
    const proof = (await options.prove(from, checkpoint)).map(hashToBase64);
    const { status, text } = await post(
      witness,
      [`old ${from}`, ...proof, '', checkpoint.note].join('\n'),
      options,
    );
    if (status === 200) return { ...(await readCosignature(witness, checkpoint, text)), tree };
    // A conflict tells the witness's own size. If that is the one we gave, it is the roots that differ.
    const size = status === 409 && /^\d{1,15}$/.test(text.trim()) ? Number(text) : from;
    if (size === from) throw failureOf(status);
    from = size;
  }
  throw new WitnessFailure('unavailable', 'it names another size in each answer');
}

async function post(witness: Witness, body: string, { send, signal }: ExchangeOptions) {
  const url = endpointOf(witness);
  const timeout = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  try {
    const response = await send(url, {
      method: 'POST',
      body,
      redirect: 'manual',
      signal: AbortSignal.any([signal, timeout]),
    });
    const answer = new BoundedBuffer(
      MAX_ANSWER_BYTES,
      (limit) => new Error(`its answer is over ${limit} bytes`),
    );
    if (response.body) await forEachChunk(response.body, (chunk) => answer.append(chunk));
    return { status: response.status, text: new TextDecoder().decode(answer.bytes) };
  } catch (error) {
    const reason = timeout.aborted ? `it gave no answer within ${TIMEOUT_SECONDS}s` : messageOf(error);
    throw new WitnessFailure('unavailable', reason);
  }
}

function endpointOf({ url: prefix = '' }: Witness): string {
  const url = URL.canParse(prefix) ? new URL(prefix) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new WitnessFailure('unavailable', 'the policy gives it no URL that begins http:// or https://');
  url.pathname = `${url.pathname.replace(/\/$/, '')}/add-checkpoint`;
  return url.href;
}

/** Keeps only the line of this witness. A witness may also sign with keys that the policy does not list. */
async function readCosignature(
  witness: Witness,
  { note, size }: Checkpoint,
  lines: string,
): Promise<Cosigned> {
  const [found] = await cosignaturesOn(note + lines, [witness]).catch(() => []);
  if (found) return { note: note + found.line, size, time: found.time };
  throw new WitnessFailure(
    'unavailable',
    'its answer has no valid cosignature by the key that the policy gives',
  );
}

function failureOf(status: number): WitnessFailure {
  if (status === 403 || status === 404)
    return new WitnessFailure('unenrolled', `it does not know this log, or its key (HTTP ${status})`);
  if (status === 409 || status === 422)
    return new WitnessFailure('conflict', `it has cosigned another history of this log (HTTP ${status})`);
  const advice = status >= 300 && status < 400 ? ', and no redirect is followed' : '';
  return new WitnessFailure('unavailable', `it answered with HTTP ${status}${advice}`);
}
