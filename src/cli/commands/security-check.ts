import type { Command } from 'commander';
import { createApiClient, resolveResource } from '../connection.ts';
import { type CliContext, createInterruptSignal } from '../context.ts';
import { EXIT_CODES } from '../errors.ts';
import { addClientCommand } from '../options.ts';
import type { JsonOption } from '../output.ts';
import { waitForNextPoll } from '../polling.ts';

const POLL_INTERVAL_MS = 250;

export function addSecurityCheckCommand(program: Command, context: CliContext): void {
  const { process, output } = context;
  addClientCommand(program, 'security-check <endpoint>', 'Check that a receiver rejects forged webhooks').action(
    async (endpointId: string, options: JsonOption) => {
      const client = await createApiClient(context);
      const request = await resolveResource(client, 'GET /v1/webhook_endpoints/{id}', endpointId);
      const signal = createInterruptSignal(context);
      let check = await client.call('POST /v1/webhook_endpoints/{id}/security_check', request);
      while (check.status === 'running' && (await waitForNextPoll(POLL_INTERVAL_MS, signal))) {
        check = await client.call('GET /v1/security_checks/{id}', { params: { id: check.id } });
      }
      output.printResult(options, check, ({ checks }) =>
        output.printTable(checks, {
          CHECK: ({ name }) => name,
          RESPONSE: ({ response_code }) => response_code,
          RESULT: ({ passed }) => (passed ? 'passed' : 'FAILED'),
        }),
      );
      if (check.status === 'running') process.exitCode = EXIT_CODES.interrupted;
      else if (check.checks.some(({ passed }) => !passed)) process.exitCode = EXIT_CODES.failed;
    },
  );
}
