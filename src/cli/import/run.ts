import { PayhookError } from '../../client/index.ts';
import { createApiClient } from '../connection.ts';
import type { CliContext } from '../context.ts';
import { EXIT_CODES, getExitCode, UsageError } from '../errors.ts';
import { readInputText } from '../input.ts';
import type { JsonOption } from '../output.ts';
import { RowError } from './cells.ts';
import type { ColumnOptions } from './columns.ts';
import type { ConflictOptions } from './endpoint-plan.ts';
import { Importer } from './importer.ts';
import { formatHost, printRowReport, printSummary, type RowReport } from './report.ts';
import { type ParsedRow, parseRows } from './rows.ts';
import { parseTable } from './table.ts';

const IMPORT_CONCURRENCY = 8;

export interface ImportOptions extends JsonOption, ColumnOptions, ConflictOptions {
  dryRun?: boolean;
  verbatim?: boolean;
  encoding: string;
}

export async function runImport(context: CliContext, path: string, options: ImportOptions): Promise<void> {
  const { process, output } = context;
  const { dryRun = false } = options;
  const table = parseTable(await readInputText(context, path, options.encoding), options);
  const rows = parseRows(table.rows, options);
  if (rows.length === 0) throw new UsageError(`${path} has no rows below its header.`);
  for (const heading of table.ignoredHeadings) output.printStderr(`Ignoring the column "${heading}".`, 'yellow');

  const client = await createApiClient(context);
  const { role, mode } = await client.call('GET /v1/me');
  if (role !== 'operator') {
    throw new PayhookError(403, { code: 'forbidden', message: 'An import requires an operator key.', param: null });
  }
  const { data: eventTypes } = await client.call('GET /v1/event_types');
  const importer = new Importer(rows, {
    ...options,
    client,
    createKeyClient: (apiKey) => createApiClient(context, { apiKey }),
    mode,
    eventTypes,
    dryRun,
  });

  const reports: RowReport[] = [];
  for await (const report of importRows(rows, importer)) {
    reports.push(report);
    if (!options.json) printRowReport(output, report, dryRun);
  }
  printSummary(output, reports, options);
  if (reports.some(({ error }) => error)) process.exitCode = EXIT_CODES.failed;
}

/** Imports up to `IMPORT_CONCURRENCY` rows at once, each merchant's sequentially. Yields the reports in row order. */
async function* importRows(rows: ParsedRow[], importer: Importer): AsyncGenerator<RowReport> {
  const inFlightReports: Promise<RowReport>[] = [];
  const lastReportByMerchant = new Map<string | undefined, Promise<RowReport>>();
  for (const row of rows) {
    const report = Promise.resolve(lastReportByMerchant.get(row.merchantId)).then(() => importRow(row, importer));
    // Prevents an unhandled rejection. The error is thrown when the report is yielded.
    report.catch(() => {});
    lastReportByMerchant.set(row.merchantId, report);
    if (inFlightReports.push(report) === IMPORT_CONCURRENCY) yield* inFlightReports.splice(0, 1);
  }
  yield* inFlightReports;
}

async function importRow(row: ParsedRow, importer: Importer): Promise<RowReport> {
  const report: RowReport = { row: row.rowNumber, merchant_id: row.merchantId };
  if (!row.entry) return { ...report, error: row.error };
  report.host = row.entry.endpoint && formatHost(row.entry.endpoint.url);
  try {
    await importer.importEntry(row.entry, report);
  } catch (error) {
    // An unreachable server or a rejected operator key would fail every row, so it ends the import.
    const isRowRejected =
      error instanceof PayhookError && error.status < 500 && getExitCode(error) === EXIT_CODES.failed;
    if (!(error instanceof RowError) && !isRowRejected) throw error;
    report.error = error.message;
  }
  report.warning = [row.warning, report.warning].filter(Boolean).join(' ') || undefined;
  return report;
}
