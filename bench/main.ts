import { existsSync } from 'node:fs';
import { cpus } from 'node:os';
import { resolve } from 'node:path';
import { Argument, Command, Option } from 'commander';
import { CLI_PATH } from '../test/support/payhook.ts';
import { createBenchEnvironment, DATABASES } from './environment.ts';
import { measureDuration } from './measure.ts';
import { printTableHeader } from './report.ts';
import { benchmarkAccept } from './sections/accept.ts';
import { benchmarkBulkCommands } from './sections/bulk-commands.ts';
import { benchmarkDatabase } from './sections/database.ts';
import { benchmarkDelivery } from './sections/delivery.ts';
import { benchmarkDirect } from './sections/direct.ts';
import { benchmarkEndpointOptions } from './sections/endpoint-options.ts';
import { benchmarkHistory } from './sections/history.ts';
import { benchmarkIsolation } from './sections/isolation.ts';
import { benchmarkLoad } from './sections/load.ts';
import { benchmarkMemory } from './sections/memory.ts';
import { benchmarkOperations } from './sections/operations.ts';
import { benchmarkScaleOut } from './sections/scale-out.ts';
import { benchmarkStart } from './sections/start.ts';
import { benchmarkWorkloads } from './sections/workloads.ts';

const SECTIONS = {
  delivery: benchmarkDelivery,
  direct: benchmarkDirect,
  database: benchmarkDatabase,
  'scale-out': benchmarkScaleOut,
  'endpoint-options': benchmarkEndpointOptions,
  operations: benchmarkOperations,
  accept: benchmarkAccept,
  workloads: benchmarkWorkloads,
  isolation: benchmarkIsolation,
  load: benchmarkLoad,
  history: benchmarkHistory,
  memory: benchmarkMemory,
  start: benchmarkStart,
  'bulk-commands': benchmarkBulkCommands,
};
type SectionName = keyof typeof SECTIONS;
const sectionNames = Object.keys(SECTIONS);

const program = new Command('npm run bench --')
  .description('Measures Payhook and its baselines in one run, and prints Markdown. Requires an idle Linux machine.')
  .addArgument(new Argument('[sections...]', 'the sections to run').choices(sectionNames).default(sectionNames))
  .addOption(new Option('--database <name>', 'run on this database only').choices(['sqlite', 'postgresql']))
  .option('--cli <path>', 'the dist/src/cli/main.js of the build to measure', CLI_PATH)
  .option('--quick', 'use small sizes, to test the benchmark itself', false)
  .parse();
const options = program.opts<{ database?: string; cli: string; quick: boolean }>();
const databases = DATABASES.filter((name) => !options.database || options.database === name.toLowerCase());
// npm runs scripts in the package's root and stores the caller's working directory in INIT_CWD.
const cliPath = resolve(process.env.INIT_CWD ?? '', options.cli);
if (!existsSync(cliPath)) program.error(`--cli: ${cliPath} does not exist.`);

console.log(`${cliPath} on ${cpus().length} cores of ${cpus()[0]?.model}, Node.js ${process.versions.node}`);
if (options.quick) console.log('\n**With --quick, the samples are too small to compare with any target.**');

for (const sectionName of program.processedArgs[0] as SectionName[]) {
  await using environment = await createBenchEnvironment({ databases, cliPath, isQuick: options.quick });
  printTableHeader(sectionName);
  const durationMs = await measureDuration(() => SECTIONS[sectionName](environment));
  console.log(`\nThe section took ${Math.round(durationMs / 1000)} s.`);
}
