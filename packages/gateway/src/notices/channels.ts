// The two ways in which a notice leaves: on a program's input, and in a signed POST.
import type { Signer } from '@actect/core';
import { signMessage } from '@actect/http-sig';
import type { Reporter } from '../report.js';
import { Child, type Program } from '../upstream/child.js';
import { sendHttp } from '../upstream/http-client.js';

/** Why a notice did not arrive. The reason never holds a URL, a program's arguments or what either answered. */
export interface Failure {
  readonly reason: string;
  /** Whether another attempt would meet the same. */
  readonly isFinal?: boolean;
}

/** Makes one attempt, which the signal ends. It never rejects. */
export type Channel = (json: string, signal: AbortSignal) => Promise<Failure | undefined>;

export function programChannel(program: Program, reporter: Reporter): Channel {
  return async (json, signal) => {
    const child = await Child.start(program, reporter).catch(() => undefined);
    if (!child)
      return {
        reason: 'it cannot be started; name one executable file, since no shell is used',
        isFinal: true,
      };
    const kill = () => void child.kill('SIGKILL');
    signal.addEventListener('abort', kill);
    if (signal.aborted) kill();
    // Our own output may carry MCP, so the program's is thrown away.
    child.output.resume();
    child.input.end(`${json}\n`);
    const ending = await child.ended;
    signal.removeEventListener('abort', kill);
    child.output.destroy();
    return child.succeeded ? undefined : { reason: `it ${ending}` };
  };
}

const COVERAGE = {
  components: ['@method', '@target-uri', 'content-type', 'content-digest'],
  // The same key signs receipts, so the tag says what this signature is for (RFC 9421 §7.2.7).
  parameters: { created: true, expires: true, nonce: true, keyid: true, tag: 'actect-notice' },
} as const;

export function webhookChannel(target: string, signer: Signer): Channel {
  return async (body, signal) => {
    const url = new URL(target);
    const headers: [string, string][] = [['content-type', 'application/json']];
    const message = { method: 'POST', url: url.origin + url.pathname + url.search, headers, body };
    const signature = await signMessage(message, signer, COVERAGE).catch(() => undefined);
    if (!signature) return { reason: 'the request could not be signed' };
    try {
      const response = await sendHttp(url, {
        ...message,
        headers: [...headers, ...signature.headers],
        signal,
      });
      await response.body?.cancel();
      return response.ok ? undefined : failureOf(response.status);
    } catch (error) {
      return { reason: (error as Error).message };
    }
  };
}

function failureOf(status: number): Failure {
  const advice = status < 400 ? ', and no redirect is followed; give the URL that takes the POST' : '';
  return {
    reason: `it answered with HTTP ${status}${advice}`,
    isFinal: status < 500 && status !== 408 && status !== 429,
  };
}
