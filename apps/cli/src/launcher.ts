import { fileURLToPath } from 'node:url';
import type { Launcher } from '@actect/home/internal/hosts/launch';

/** How a host starts this same installation of the command. */
export const LAUNCHER: Launcher = [
  process.execPath,
  fileURLToPath(new URL('../bin/actect.js', import.meta.url)),
];
