import type { Command } from 'commander';
import { createApiClient } from '../connection.ts';
import { type CliContext, createInterruptSignal } from '../context.ts';

export function addRelayCommand(program: Command, context: CliContext): void {
  const { process } = context;
  program
    .command('relay')
    .description('Publish the rows of payhook_outbox, in the PostgreSQL database at PAYHOOK_RELAY_SOURCE_URL')
    .option('--print-schema', 'print the SQL that creates the table, and exit')
    .action(async ({ printSchema }: { printSchema?: boolean }) => {
      const { OUTBOX_SCHEMA, runRelay } = await import('../../main/relay.ts');
      if (printSchema) return void process.stdout.write(OUTBOX_SCHEMA);
      // The relay retries a whole batch, so that its transaction never waits through an outage.
      await runRelay(process.env, await createApiClient(context, { retries: 0 }), createInterruptSignal(context));
    });
}
