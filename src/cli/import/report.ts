import { formatCount } from '../format.ts';
import type { JsonOption, Output } from '../output.ts';
import type { EntryResult } from './importer.ts';

const RESOURCE_TYPES = ['merchant', 'key', 'endpoint'] as const;
const DRY_RUN_LABELS = { created: 'is new', updated: 'would be updated', exists: 'exists' };

/** An element of `rows` in the `--json` output. */
export interface RowReport extends EntryResult {
  row: number;
  merchant_id?: string;
  /** Only the host is reported, because the rest of a URL may contain a token. */
  host?: string;
  error?: string;
}

/** Omits the port if an `@` follows it: with an unescaped `/` in a password, the "port" is the start of that password. */
export function formatHost(url: string): string {
  const { host, hostname, pathname, search, hash } = new URL(url);
  return (pathname + search + hash).includes('@') ? hostname : host;
}

export function printRowReport(output: Output, report: RowReport, dryRun: boolean): void {
  const { row, merchant_id, host, error, warning } = report;
  const steps = RESOURCE_TYPES.flatMap((type) => {
    const action = report[type];
    if (!action) return [];
    return `${type === 'endpoint' ? `endpoint at ${host}` : type} ${dryRun ? DRY_RUN_LABELS[action] : action}`;
  });
  const sentences = [steps.length > 0 && `${steps.join(', ')}.`, warning, error && `FAILED: ${error}`];
  const label = merchant_id ? `Row ${row} (${merchant_id})` : `Row ${row}`;
  output.printLine(`${label}: ${sentences.filter(Boolean).join(' ')}`, error ? 'red' : warning ? 'yellow' : undefined);
}

export function printSummary(output: Output, reports: RowReport[], options: JsonOption & { dryRun?: boolean }): void {
  const { dryRun = false } = options;
  const countRows = (type: (typeof RESOURCE_TYPES)[number], action: string): number =>
    reports.filter((report) => report[type] === action).length;
  const created = {
    merchants: countRows('merchant', 'created'),
    keys: countRows('key', 'created'),
    endpoints: countRows('endpoint', 'created'),
  };
  const updated = { endpoints: countRows('endpoint', 'updated') };
  const failedCount = reports.filter(({ error }) => error).length;

  output.printResult(options, { dry_run: dryRun, created, updated, failed: failedCount, rows: reports }, () => {
    const createdText = `${formatCount(created.merchants, 'merchant')}, ${formatCount(created.keys, 'key')} and ${formatCount(created.endpoints, 'endpoint')}`;
    const clauses = [
      `${dryRun ? 'Dry run: would create' : 'Created'} ${createdText}`,
      updated.endpoints > 0 && `${dryRun ? 'would update' : 'updated'} ${formatCount(updated.endpoints, 'endpoint')}`,
      `${failedCount} of ${formatCount(reports.length, 'row')} ${dryRun ? 'would fail' : 'failed'}`,
    ];
    output.printLine();
    output.printLine(`${clauses.filter(Boolean).join('; ')}.`, failedCount > 0 ? 'red' : 'green');
  });
}
