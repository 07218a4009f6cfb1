import type { Command } from 'commander';
import { createApiClient } from '../connection.ts';
import type { CliContext } from '../context.ts';
import { formatTime } from '../format.ts';
import { addClientCommand, createSingleOption } from '../options.ts';
import type { JsonOption } from '../output.ts';

export function addSendingCommands(program: Command, context: CliContext): void {
  const { output } = context;

  addClientCommand(program, 'pause', 'Stop all sending; events are still accepted', 'pause --reason "Bad deploy"')
    .addOption(createSingleOption('--reason <text>', 'shown to other operators'))
    .action(async (options: JsonOption & { reason?: string }) => {
      const client = await createApiClient(context);
      const pause = await client.call('POST /v1/pause', { body: { reason: options.reason } });
      output.printResult(options, pause, () =>
        output.printLine(`Sending is paused since ${formatTime(pause.paused_at)}. To continue: payhook resume`),
      );
    });

  addClientCommand(program, 'resume', 'End a pause, and send everything that is due').action(
    async (options: JsonOption) => {
      const client = await createApiClient(context);
      const pause = await client.call('POST /v1/resume');
      output.printResult(options, pause, () => output.printLine('Sending is running.'));
    },
  );

  addClientCommand(program, 'backlog', 'Show what waits to be sent, and whether sending is paused').action(
    async (options: JsonOption) => {
      const client = await createApiClient(context);
      const backlog = await client.call('GET /v1/backlog');
      output.printResult(options, backlog, () =>
        output.printFields({
          Sending: backlog.paused ? `paused since ${formatTime(backlog.paused_at)}` : 'running',
          ...(backlog.pause_reason && { Reason: backlog.pause_reason }),
          Queued: backlog.queued,
          'Oldest queued': formatTime(backlog.oldest_queued_at),
          Retrying: backlog.retrying,
          Blocked: backlog.blocked,
        }),
      );
    },
  );
}
