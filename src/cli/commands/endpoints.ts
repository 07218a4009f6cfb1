import type { Command } from 'commander';
import { type Client, type Endpoint, type FilterCondition, PayhookError } from '../../client/index.ts';
import type { EndpointChanges } from '../../contract/endpoints.ts';
import { HEALTH_STATES, type HealthState } from '../../domain/enums.ts';
import { reportAttempts, type WaitOption } from '../attempts.ts';
import { type ConfirmOptions, confirmAction } from '../confirm.ts';
import { createApiClient, type ResourceRequest, resolveMerchantId, resolveResource } from '../connection.ts';
import type { CliContext } from '../context.ts';
import {
  addSettingsOptions,
  buildSettings,
  createFilterOption,
  readSecretFile,
  type SettingsOptions,
} from '../endpoint-options.ts';
import { formatCondition, formatState, printEndpoint } from '../endpoint-output.ts';
import { ignoreNotFound, UsageError } from '../errors.ts';
import { formatCount, formatTime } from '../format.ts';
import { addPagingOptions, type ListOptions, printList } from '../lists.ts';
import {
  addClientCommand,
  createChoiceOption,
  createMerchantOption,
  createSingleOption,
  createTargetMerchantOption,
  createWaitOption,
  createYesOption,
  type MerchantOption,
} from '../options.ts';
import type { JsonOption, TableColumns } from '../output.ts';
import { parseDurationSeconds } from '../parsers.ts';

const ENDPOINT_COLUMNS: TableColumns<Endpoint> = {
  ID: ({ id }) => id,
  MERCHANT: ({ merchant_id }) => merchant_id,
  STATE: formatState,
  EVENTS: ({ events }) => (events.length > 2 ? formatCount(events.length, 'type') : events.join(',')),
  URL: ({ url }) => url,
};

export function addEndpointCommands(program: Command, context: CliContext): void {
  const group = program.command('endpoints').description('List, create, change and test endpoints');
  addReadCommands(group, context);
  addSettingsCommands(group, context);
  addLifecycleCommands(group, context);
  addSecretCommands(group, context);
}

function addReadCommands(group: Command, context: CliContext): void {
  const { output } = context;

  addPagingOptions(addClientCommand(group, 'list', 'List endpoints, newest first', 'endpoints list --health failing'))
    .addOption(createMerchantOption())
    .addOption(createChoiceOption('--health <state>', HEALTH_STATES))
    .option('--disabled', 'only disabled endpoints')
    .option('--paused', 'only paused endpoints')
    .action(
      async ({
        merchant,
        health,
        disabled,
        paused,
        ...options
      }: ListOptions & MerchantOption & { health?: HealthState; disabled?: true; paused?: true }) => {
        const client = await createApiClient(context, { merchant });
        await printList(
          output,
          options,
          (paging) =>
            client.each('GET /v1/webhook_endpoints', {
              query: { ...paging, health, paused, enabled: disabled && false },
            }),
          ENDPOINT_COLUMNS,
        );
      },
    );

  addClientCommand(group, 'show <id>', 'Show an endpoint and its health').action(
    async (id: string, options: JsonOption) => {
      const client = await createApiClient(context);
      const endpoint = await client.call('GET /v1/webhook_endpoints/{id}', { params: { id } });
      output.printResult(options, endpoint, () => printEndpoint(output, endpoint));
    },
  );
}

function addSettingsCommands(group: Command, context: CliContext): void {
  const { output } = context;

  const createExample = 'endpoints create https://shop.example/webhooks --events "payment.*" --merchant acme';
  addSettingsOptions(addClientCommand(group, 'create <url>', 'Create an endpoint, and show its secret', createExample))
    .addOption(createTargetMerchantOption())
    .addOption(createSingleOption('--secret <secret>', 'an existing signing secret to import'))
    .action(async (url: string, options: SettingsOptions & { secret?: string }) => {
      const client = await createApiClient(context, { merchant: options.merchant });
      const merchant = resolveMerchantId(await client.call('GET /v1/me'));
      const body = { ...(await buildSettings(context, options)), url, secret: options.secret };
      const endpoint = await client.call('POST /v1/webhook_endpoints', { merchant, body });
      output.printResult(options, endpoint, ({ id, events, secret }) => {
        output.printFields({
          Endpoint: id,
          Merchant: merchant,
          URL: endpoint.url,
          Events: events.join(', '),
          Secret: secret,
        });
        output.printStderr('The secret is shown only once.', 'yellow');
      });
    });

  addSettingsOptions(
    addClientCommand(group, 'update <id>', 'Change an endpoint; headers, TLS and OAuth2 are each replaced as a whole'),
  )
    .option('--no-header', 'remove all custom headers')
    .option('--no-basic-auth', 'remove the Basic auth credentials')
    .option('--no-filter', 'remove the filter')
    .option('--no-ordered', 'stop ordering')
    .option('--no-tls', 'remove the client certificate and the CA')
    .option('--no-oauth2', 'remove the OAuth2 credentials')
    .option('--no-rate-limit', 'remove the rate limit')
    .addOption(createSingleOption('--url <url>', 'the new URL'))
    .action(async (id: string, options: SettingsOptions & { url?: string; basicAuth: boolean }) => {
      const body: EndpointChanges = {
        ...(await buildSettings(context, options)),
        url: options.url,
        basic_auth: options.basicAuth ? undefined : false,
      };
      if (Object.values(body).every((value) => value === undefined)) {
        throw new UsageError('No setting was specified. See `payhook endpoints update --help`.');
      }
      const { client, request } = await resolveEndpoint(context, id);
      const endpoint = await client
        .call('PATCH /v1/webhook_endpoints/{id}', { ...request, body })
        .catch(rethrowWithHeaderHint);
      output.printResult(options, endpoint, () => printEndpoint(output, endpoint));
    });
}

function addLifecycleCommands(group: Command, context: CliContext): void {
  const { output } = context;

  async function setEnabled(id: string, enabled: boolean, options: JsonOption): Promise<void> {
    const { client, request } = await resolveEndpoint(context, id);
    const endpoint = await client.call('PATCH /v1/webhook_endpoints/{id}', { ...request, body: { enabled } });
    output.printResult(options, endpoint, () => {
      output.printLine(`${enabled ? 'Enabled' : 'Disabled'} ${id}.`);
      if (enabled) output.printStderr(`To send the skipped deliveries: payhook recover ${id} --since <time>`, 'dim');
    });
  }
  addClientCommand(group, 'enable <id>', 'Enable an endpoint; this resends nothing').action(
    (id: string, options: JsonOption) => setEnabled(id, true, options),
  );
  addClientCommand(group, 'disable <id>', 'Disable an endpoint; its events are still stored').action(
    (id: string, options: JsonOption) => setEnabled(id, false, options),
  );

  for (const [name, description, paused] of [
    ['pause', 'Hold an endpoint’s deliveries; none is skipped', true],
    ['resume', 'Send a paused endpoint’s deliveries', false],
  ] as const) {
    addClientCommand(group, `${name} <id>`, description).action(async (id: string, options: JsonOption) => {
      const { client, request } = await resolveEndpoint(context, id);
      const endpoint = await client.call('PATCH /v1/webhook_endpoints/{id}', { ...request, body: { paused } });
      output.printResult(options, endpoint, () => output.printLine(`${paused ? 'Paused' : 'Resumed'} ${id}.`));
    });
  }

  addClientCommand(group, 'preview-filter <id>', 'Show which recent events match a filter')
    .addOption(createFilterOption().makeOptionMandatory())
    .action(async (id: string, options: JsonOption & { filter: FilterCondition[] }) => {
      const { client, request } = await resolveEndpoint(context, id);
      const { data } = await client.call('POST /v1/webhook_endpoints/{id}/preview_filter', {
        ...request,
        body: { filter: options.filter },
      });
      output.printResult(options, data, () =>
        output.printTable(data, {
          EVENT: ({ event_id }) => event_id,
          TYPE: ({ type }) => type,
          RESULT: ({ failed_condition }) =>
            failed_condition ? `fails ${formatCondition(failed_condition)}` : 'matches',
        }),
      );
    });

  addClientCommand(group, 'delete <id>', 'Delete an endpoint')
    .addOption(createYesOption())
    .action(async (id: string, options: ConfirmOptions) => {
      const { client, request } = await resolveEndpoint(context, id);
      await confirmAction(context, options, `Delete ${id} of ${request.merchant}?`);
      // The endpoint existed above, so a 404 means that it is deleted, for example by a request whose response was lost.
      await client.call('DELETE /v1/webhook_endpoints/{id}', request).catch(ignoreNotFound);
      output.printResult(options, { id, deleted: true }, () => output.printLine(`Deleted ${id}.`));
    });

  addClientCommand(group, 'test <id>', 'Send webhook.test to an endpoint, and show its response')
    .addOption(createWaitOption())
    .action(async (id: string, options: WaitOption) => {
      const { client, request } = await resolveEndpoint(context, id);
      const { event_id, delivery_id } = await client.call('POST /v1/webhook_endpoints/{id}/test', request);
      await reportAttempts(context, client, options, event_id, [{ id: delivery_id }]);
    });
}

function addSecretCommands(group: Command, context: CliContext): void {
  const { output } = context;

  addClientCommand(group, 'rotate-secret <id>', 'Replace the signing secret')
    .option(
      '--overlap <duration>',
      'how long the previous secret also signs; 0 revokes it (default: 24h)',
      parseDurationSeconds,
    )
    .addOption(
      createSingleOption(
        '--secret-file <path>',
        'read the new secret from a file, or - for standard input (default: generate one)',
      ),
    )
    .action(async (id: string, options: JsonOption & { overlap?: number; secretFile?: string }) => {
      const { secretFile } = options;
      const suppliedSecret =
        secretFile === undefined ? undefined : await readSecretFile(context, secretFile, '--secret-file');
      const { client, request } = await resolveEndpoint(context, id);
      const body = { overlap_seconds: options.overlap, secret: suppliedSecret };
      const rotation = await client.call('POST /v1/webhook_endpoints/{id}/rotate_secret', { ...request, body });
      const secret = suppliedSecret === undefined ? rotation.secret : undefined;
      output.printResult(options, { ...rotation, secret }, ({ previous_expires_at }) => {
        output.printFields({
          ...(secret && { Secret: secret }),
          'Previous secret expires': formatTime(previous_expires_at),
        });
        if (secret) output.printStderr('The secret is shown only once.', 'yellow');
        if (options.overlap !== 0) output.printStderr('During the overlap, verify with both secrets.', 'yellow');
      });
    });

  addClientCommand(group, 'expire-secret <id>', 'End a rotation’s overlap now').action(
    async (id: string, options: JsonOption) => {
      const { client, request } = await resolveEndpoint(context, id);
      const endpoint = await client.call('POST /v1/webhook_endpoints/{id}/expire_previous_secret', request);
      output.printResult(options, endpoint, () => output.printLine(`Only the current secret of ${id} signs now.`));
    },
  );
}

async function resolveEndpoint(context: CliContext, id: string): Promise<{ client: Client; request: ResourceRequest }> {
  const client = await createApiClient(context);
  return { client, request: await resolveResource(client, 'GET /v1/webhook_endpoints/{id}', id) };
}

function rethrowWithHeaderHint(error: unknown): never {
  if (!(error instanceof PayhookError && error.code === 'header_values_required')) throw error;
  throw new UsageError(
    'Stored custom headers are not sent to a different origin. Specify them again with --header, or add --no-header.',
  );
}
