export type { BodyOptions } from '../body.js';
export {
  fromNodeRequest,
  fromNodeResponse,
  type NodeRequestOptions,
  type NodeResponseOptions,
  readBody,
} from './messages.js';
