#!/usr/bin/env node
import { run } from '../dist/command.js';
import { command } from '../dist/commands/server.js';

await run(command);
