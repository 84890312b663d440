export type { Problem } from '../problem.js';
export { type WimseFetchOptions, wimseFetch } from './client.js';
export type { WimseCredential } from './credential.js';
export { type WimseProblemType, wimseProblem } from './problems.js';
export type { WimseRevision } from './profile.js';
export { type RequireWimseOptions, requireWimse, type WimseServerOptions } from './server.js';
export {
  type SignWimseRequestOptions,
  type SignWimseResponseOptions,
  signWimseRequest,
  signWimseResponse,
} from './sign.js';
export {
  type VerifiedWimseMessage,
  type VerifiedWimseRequest,
  type VerifyWimseRequestOptions,
  type VerifyWimseResponseOptions,
  verifyWimseRequest,
  verifyWimseResponse,
  type WitSource,
} from './verify.js';
export { type IssueWitOptions, issueWit, type Wit, type WitClaims, type WitInput } from './wit.js';
export {
  type TrustDomain,
  type VerifiedWit,
  type VerifyWitOptions,
  WitVerifier,
  type WitVerifierOptions,
} from './wit-verifier.js';
