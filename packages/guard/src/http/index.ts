export type { Caller } from '../gate/caller.js';
export type { HttpCall, ReadCall } from './call.js';
export { HttpGuard, type HttpGuardOptions, type HttpHandler } from './guard.js';
export { HttpSigner, type HttpSignerOptions } from './signer.js';
