// Runs turbo with its telemetry off. A package script cannot set a variable on every platform.
import { createRequire } from 'node:module';

process.env.TURBO_TELEMETRY_DISABLED = '1';
process.env.TURBO_TELEMETRY_MESSAGE_DISABLED = '1';
createRequire(import.meta.url)('turbo/bin/turbo');
