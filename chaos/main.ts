import { rmSync } from 'node:fs';
import { Command, InvalidArgumentError, Option } from 'commander';
import { createTempDirectory } from '../test/support/processes.ts';
import { type Database, FIRST_ATTEMPTS, type FirstAttempt, type RunOptions } from './plan.ts';
import { formatResultTable, formatViolations } from './report.ts';
import { runChaos } from './run.ts';

const DATABASES: Database[] = ['sqlite', 'postgres'];
/** The outage exceeds the 60 s for which Temporal's SDK retries a rejected poll. */
const FULL_DEFAULTS = { events: 10_000, faults: 50, outage: 75 };
const SHORT_DEFAULTS = { events: 400, faults: undefined, outage: 5 };

function createIntegerParser(min: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min) return Number(text);
    throw new InvalidArgumentError(`Expected an integer of at least ${min}.`);
  };
}

const flags = new Command('npm run chaos --')
  .description('Publishes and replays events while processes and connections fail, then checks the invariants.')
  .option('--seed <text>', 'determines the faults, the replays and the receiver’s responses', '1')
  .option('--events <count>', `events to publish (default: ${FULL_DEFAULTS.events})`, createIntegerParser(1))
  .option('--faults <count>', `faults to inject (default: ${FULL_DEFAULTS.faults})`, createIntegerParser(0))
  .option('--outage <seconds>', `the long Temporal outage (default: ${FULL_DEFAULTS.outage})`, createIntegerParser(0))
  .addOption(new Option('--database <name>', 'run on this database only').choices(DATABASES))
  .addOption(
    new Option('--first-attempt <mode>', 'PAYHOOK_FIRST_ATTEMPT; with mixed, every other process is direct')
      .choices(FIRST_ATTEMPTS)
      .default('workflow'),
  )
  .option(
    '--short',
    `run the databases concurrently, with ${SHORT_DEFAULTS.events} events, one round of faults and an outage of ${SHORT_DEFAULTS.outage} s by default`,
  )
  .option('--keep', 'keep the logs and observations of a run that passes')
  .parse()
  .opts<
    Partial<typeof FULL_DEFAULTS> & {
      seed: string;
      firstAttempt: FirstAttempt;
      database?: Database;
      short?: true;
      keep?: true;
    }
  >();

const { seed, firstAttempt, events, faults, outage } = { ...(flags.short ? SHORT_DEFAULTS : FULL_DEFAULTS), ...flags };
const options: RunOptions = { seed, firstAttempt, eventCount: events, faultCount: faults, outageMs: outage * 1000 };
const outputDirectory = createTempDirectory('payhook-chaos');
process.env.PAYHOOK_TEST_TMPDIR = outputDirectory;
console.error(
  `Seed ${seed}, first attempt ${firstAttempt}, ${events} events, ${faults ?? 'one round of'} faults, ${outage} s outage. Output: ${outputDirectory}`,
);

// Without an orderly shutdown, a frozen process would outlive the run.
const abortController = new AbortController();
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => abortController.abort(new Error(`Received ${name}.`)));

async function runOnDatabase(database: Database) {
  try {
    return await runChaos(options, database, {
      outputDirectory,
      logProgress: console.error,
      signal: abortController.signal,
    });
  } catch (error) {
    console.error(`${database}:`, error);
    // Also stops a concurrent run, which then releases its servers.
    abortController.abort(new Error(`The ${database} run failed.`));
  }
}

const databases = flags.database ? [flags.database] : DATABASES;
// The short run mostly waits for leases and timeouts. The full run is CPU-bound.
const outcomes = await (flags.short
  ? Promise.all(databases.map(runOnDatabase))
  : Array.fromAsync(databases, runOnDatabase));
const results = outcomes.filter((result) => result !== undefined);
if (results.length > 0) console.log(formatResultTable(results));

const violationLines = results.flatMap(formatViolations);
if (violationLines.length === 0 && results.length === databases.length) {
  if (!flags.keep) rmSync(outputDirectory, { recursive: true });
} else {
  console.error([...violationLines, `Failed. The logs and observations are in ${outputDirectory}`].join('\n'));
  process.exitCode = 1;
}
