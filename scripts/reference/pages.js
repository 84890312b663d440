import { commandReference } from './commands.js';
import { errorCodeReference } from './error-codes.js';

/** Each generated page, and what makes its text from the built packages. */
export const PAGES = {
  'docs/command-reference.md': commandReference,
  'docs/error-codes.md': errorCodeReference,
};
