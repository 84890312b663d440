// The operations of the suite `mcp-bind` that concern plain HTTP. The two bindings share their error codes.
import { ActectError, generateKey, importPrivateKey } from '@actect/core';
import { decodeEct, type SignedEctClaims } from '@actect/ect';
import { importTrust, MemoryStore } from '@actect/guard';
import { type HttpCall, HttpGuard, HttpSigner } from '@actect/guard/http';
import { verifyResponse } from '@actect/guard/internal';
import { AppendOnlyEventArchive, MemoryStorage } from '@actect/jep-ledger';

export interface PlainRequest {
  method: string;
  url: string;
  headers: [string, string][];
  body: string;
}

export interface HttpInput {
  trust: object;
  now: number;
  audience: string;
  request: PlainRequest;
  /** What the application's function gives for the request. */
  call: HttpCall | null;
}

type SignInput = HttpInput & { chain: string[]; key: object };
type Fields = Pick<PlainRequest, 'headers'>;

export const initOf = ({ method, headers, body }: PlainRequest) => ({
  method,
  headers,
  body: body || undefined,
});

async function guardHttpRequest({ trust, now, audience, request, call }: HttpInput) {
  let error: ActectError | undefined;
  const guard = new HttpGuard({
    audience,
    trust: await importTrust(trust),
    store: new MemoryStore(),
    ledger: await AppendOnlyEventArchive.open(new MemoryStorage()),
    signer: await generateKey(),
    clock: () => now,
    onRefusal(refusal) {
      error = refusal;
    },
  });
  const handle = guard.wrap(
    (_request, { subject, ect }) => Response.json({ action: ect.claims.exec_act, subject }),
    () => call ?? undefined,
  );
  const response = await handle(new Request(request.url, initOf(request))).finally(() => guard.close());
  if (response.status === 204) return { hold: response.headers.get('actect-hold') };
  if (response.ok) return response.json();
  throw error ?? new ActectError((await response.json()).code, 'refused');
}

export const operations = {
  guardHttpRequest,

  async signHttpRequest({ chain, key, audience, now, request, call }: SignInput) {
    let signed: Fields | undefined;
    const signer = new HttpSigner({
      mandate: chain,
      signer: await importPrivateKey(key),
      keys: 'unchecked',
      clock: () => now,
      async fetch(_url, init) {
        signed = { headers: [...new Headers(init?.headers)] };
        return new Response(null, { status: 503 });
      },
    });
    await signer.fetchFor(request.url, () => call ?? undefined, { audience })(request.url, initOf(request));
    return signed;
  },

  async verifyHttpResponse(input: {
    trust: object;
    now: number;
    ect: string;
    response: Fields & { status: number; body: string };
  }) {
    const { status, headers, body } = input.response;
    const options = { call: decodeEct(input.ect).claims as SignedEctClaims, now: input.now };
    const { keys } = await importTrust(input.trust);
    const head = { status, headers: new Headers(headers) };
    return {
      outcome: (await verifyResponse(head, new TextEncoder().encode(body), keys, options)).statement.outcome,
    };
  },
};

export const confirmations = {
  async signHttpRequest(input: SignInput, { headers }: Fields) {
    await guardHttpRequest({ ...input, request: { ...input.request, headers } });
  },
};
