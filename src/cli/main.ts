#!/usr/bin/env node
import { enableCompileCache } from 'node:module';
import { getBuildPath } from '../contract/package.ts';

// Compilation is much of the start-up time. The default cache directory is one that other users can write to.
enableCompileCache(getBuildPath('../node_modules/.cache/payhook'));
const { runCli } = await import('./program.ts');

await runCli(process.argv.slice(2), process);
