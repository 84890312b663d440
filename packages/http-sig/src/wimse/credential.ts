import type { MaybePromise, Signer } from '@actect/core';

/** A workload's token, with the private half of its `cnf` key. The two are replaced together. */
export interface WimseCredential {
  readonly wit: string;
  readonly signer: Signer<string>;
}

/** A function is asked for each message, so that it can renew the credential. */
export type CredentialSource = WimseCredential | (() => MaybePromise<WimseCredential>);

export const currentCredential = (source: CredentialSource): MaybePromise<WimseCredential> =>
  typeof source === 'function' ? source() : source;
