#!/usr/bin/env node
import { run } from '../dist/command.js';
import { command } from '../dist/commands/demo.js';

await run(command);
