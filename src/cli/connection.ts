import { type Client, type ClientOptions, createClient, type Identity } from '../client/index.ts';
import { DEMO_MERCHANT } from '../domain/enums.ts';
import type { CliContext } from './context.ts';
import { UsageError } from './errors.ts';
import { fetchWithNodeHttp } from './http.ts';

export interface ResourceRequest {
  params: { id: string };
  merchant: string;
}

/** Reads PAYHOOK_URL and PAYHOOK_API_KEY. Each defaults to the value of the local `payhook dev`. */
export async function resolveCredentials({ process: { env } }: CliContext): Promise<{ url: string; apiKey: string }> {
  const { readSettingText } = await import('../main/settings/environment.ts');
  const configuredUrl = readSettingText(env, 'PAYHOOK_URL');
  const configuredKey = readSettingText(env, 'PAYHOOK_API_KEY');
  const devSession = configuredUrl && configuredKey ? undefined : await loadDevSession(env);

  const url = configuredUrl ?? devSession?.url;
  if (!url) {
    throw new UsageError(
      'No server is configured. Start `payhook dev` in this directory, or set PAYHOOK_URL and PAYHOOK_API_KEY.',
    );
  }
  if (!/^https?:\/\/[^@]+$/i.test(url) || !URL.canParse(url)) {
    throw new UsageError('PAYHOOK_URL must be a URL such as https://payhook.example.com, without credentials.');
  }
  if (configuredKey) return { url, apiKey: configuredKey };
  if (devSession && new URL(devSession.url).href === new URL(url).href) return { url, apiKey: devSession.operatorKey };
  const hint = devSession ? ` The key of \`payhook dev\` is sent only to ${devSession.url}.` : '';
  throw new UsageError(`PAYHOOK_API_KEY is required when PAYHOOK_URL is set.${hint}`);
}

async function loadDevSession(env: NodeJS.ProcessEnv): Promise<{ url: string; operatorKey: string } | undefined> {
  const [{ findDevSession }, { getDataDirectory }] = await Promise.all([
    import('../main/dev/session.ts'),
    import('../main/settings/data-dir.ts'),
  ]);
  return findDevSession(getDataDirectory(env));
}

export async function createApiClient(context: CliContext, options?: Partial<ClientOptions>): Promise<Client> {
  return createClient({ ...(await resolveCredentials(context)), retries: 2, fetch: fetchWithNodeHttp, ...options });
}

/** Returns the merchant of `--merchant` or of the key. In test mode, it defaults to the demo merchant. */
export function resolveMerchantId({ merchant, mode }: Identity): string {
  if (merchant) return merchant.id;
  if (mode === 'test') return DEMO_MERCHANT;
  throw new UsageError(`--merchant is required with an operator key in ${mode} mode.`);
}

/** Reads the resource `id`, and returns the request fields that address it, so that `--merchant` is not needed. */
export async function resolveResource(
  client: Client,
  routeName: 'GET /v1/webhook_endpoints/{id}' | 'GET /v1/deliveries/{id}',
  id: string,
): Promise<ResourceRequest> {
  const resource = await client.call(routeName, { params: { id } });
  return { params: { id: resource.id }, merchant: resource.merchant_id };
}
