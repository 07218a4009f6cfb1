import type { BenchEnvironment, DatabaseName } from '../environment.ts';
import { measureInterleaved } from '../measure.ts';
import { formatCount, printComparison } from '../report.ts';
import type { SeededHistory } from '../seed.ts';

const buildCommands = ({ merchant, delivery }: SeededHistory): Record<string, string[]> => ({
  'deliveries list': ['--status', 'failed'],
  'deliveries show': [delivery.id],
  'events routing': [delivery.event_id],
  'endpoints show': [merchant.endpointId],
  'endpoints pause': [merchant.endpointId],
  'endpoints resume': [merchant.endpointId],
  recover: ['--all', '--since', '1h', '--dry-run'],
  'recoveries list': [],
  'operator-keys list': [],
  backlog: [],
  pause: [],
  resume: [],
});

/** Measures whether commands take longer with the `large` history than with the `small` one. */
export async function compareCliCommands(
  environment: BenchEnvironment,
  [large, small]: SeededHistory[],
  database: DatabaseName,
): Promise<void> {
  for (const name of Object.keys(buildCommands(large))) {
    const runners = [large, small].map((history) => {
      const args = [...name.split(' '), ...buildCommands(history)[name]];
      return () => history.payhook.runCommand(...args);
    });
    const [value, baselineValue] = await measureInterleaved(environment.selectSize(7, 1), runners);
    const baseline = { label: `${formatCount(small.deliveryCount)} stored`, value: baselineValue };
    printComparison({ label: `\`payhook ${name}\`, ${database}`, value, unit: 'ms', baseline, target: { max: 1.2 } });
  }
}
