// For the command, which depends on one exact version of this package. Not public API.

export { decidingRule } from './deciding-rule.js';
