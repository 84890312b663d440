export { type LocalFilesOptions, localFiles } from './local-files.js';
export { type GuardedRequest, type GuardMiddleware, guardMiddleware } from './middleware.js';
