export type { BodyOptions } from '../body.js';
export { readBody } from './body.js';
export {
  fromNodeOutgoing,
  fromNodeRequest,
  fromNodeResponse,
  type NodeMessageOptions,
  type NodeRequestOptions,
} from './messages.js';
export {
  type Middleware,
  type MiddlewareOptions,
  signatureMiddleware,
  wimseMiddleware,
} from './middleware.js';
