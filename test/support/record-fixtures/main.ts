// `npm run fixtures`: records the directory of the current version in test/fixtures. Other versions are not changed.
import { cpSync, rmSync } from 'node:fs';
import { VERSION } from '../../../src/contract/package.ts';
import { startPostgres } from '../postgres.ts';
import { createTempDirectory } from '../processes.ts';
import { getFixturePath } from '../released-versions.ts';
import { startInMemoryTemporal } from '../temporal.ts';
import { recordDatabase } from './database.ts';
import { recordHistories } from './histories.ts';

await using cleanup = new AsyncDisposableStack();
const tempDirectory = createTempDirectory('payhook-fixtures');
cleanup.defer(() => rmSync(tempDirectory, { recursive: true }));
process.env.PAYHOOK_TEST_TMPDIR = tempDirectory;
const outputDirectory = createTempDirectory('output');

const postgres = await startPostgres();
cleanup.defer(postgres.remove);
// By default a workflow continues as new only after thousands of events.
const temporal = cleanup.use(await startInMemoryTemporal({ 'limit.historyCount.suggestContinueAsNew': 60 }));

await recordHistories(outputDirectory, temporal.address);
await recordDatabase(outputDirectory, { TEMPORAL_ADDRESS: temporal.address });
await recordDatabase(outputDirectory, { TEMPORAL_ADDRESS: temporal.address, PAYHOOK_DATABASE_URL: postgres.url });
rmSync(getFixturePath(VERSION), { recursive: true, force: true });
cpSync(outputDirectory, getFixturePath(VERSION), { recursive: true });
console.log(`Recorded test/fixtures/${VERSION}.`);
