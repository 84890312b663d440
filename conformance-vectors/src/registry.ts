// Loaded on demand, so that a run of one suite needs only that suite's package.
import type { ExternalRunner, Suite } from './types.js';

/** By the name of the suite's folder under `vectors/`. */
export const SUITES: Record<string, () => Promise<Suite>> = {
  act: () => import('./suites/act.js'),
  ect: () => import('./suites/ect.js'),
  'http-sig': () => import('./suites/http-sig.js'),
  'jep-ledger': () => import('./suites/jep-ledger.js'),
  'mcp-bind': () => import('./suites/mcp-bind.js'),
};

/** By the name of the subfolder of `--external`. */
export const EXTERNAL_RUNNERS: Record<string, () => Promise<ExternalRunner>> = {
  jcs: () => import('./external/jcs.js'),
  jep: () => import('./external/jep.js'),
  jose: () => import('./external/jose.js'),
  rfc9421: () => import('./external/rfc9421.js'),
  rfc9530: () => import('./external/rfc9530.js'),
  'structured-fields': () => import('./external/structured-fields.js'),
  tlog: () => import('./external/tlog.js'),
  wimse: () => import('./external/wimse.js'),
};
