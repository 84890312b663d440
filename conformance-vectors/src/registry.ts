// Loaded on demand, so that a run of one suite needs only that suite's package.
import type { ExternalRunner, Suite } from './types.js';

/** By the name of the suite's folder under `vectors/`. */
export const SUITES: Record<string, () => Promise<Suite>> = {
  ect: () => import('./suites/ect.js'),
};

/** By the name of the subfolder of `--external`. */
export const EXTERNAL_RUNNERS: Record<string, () => Promise<ExternalRunner>> = {
  jcs: () => import('./external/jcs.js'),
  jose: () => import('./external/jose.js'),
};
