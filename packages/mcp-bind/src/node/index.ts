export { type GuardedRequest, type GuardMiddleware, guardMiddleware } from './middleware.js';
