// For the command, which depends on one exact version of this package. Not public API.

export { bestWitnessed } from './bundle/cosigned.js';
export { bundleOf } from './bundle/export.js';
export { Selection } from './bundle/selection.js';
export { decidingRule } from './deciding-rule.js';
export { joinParts } from './parts.js';
export {
  describeTrustFile,
  FOR_REPORT,
  type Provenance,
  packReport,
  type Report,
  type TrustFile,
  unpackReport,
} from './report.js';
export { fileAndLine } from './source-line.js';
