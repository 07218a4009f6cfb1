import { type Client, type EventType, type Merchant, PayhookError } from '../../client/index.ts';
import { validateSubscription } from '../../domain/catalogue.ts';
import { type Mode, OPERATOR_MERCHANT } from '../../domain/enums.ts';
import { ignoreNotFound } from '../errors.ts';
import { RowError } from './cells.ts';
import { fetchCredentialState } from './credentials.ts';
import {
  type ConflictOptions,
  type EndpointPlan,
  type MerchantEndpoints,
  matchEndpoint,
  planUpdate,
} from './endpoint-plan.ts';
import { type EndpointEntry, type ImportEntry, type ParsedRow, parseUrl } from './rows.ts';

/** What the import did with each resource of a row or, in a dry run, what it would do. */
export interface EntryResult {
  merchant?: 'created' | 'exists';
  key?: 'created' | 'exists';
  endpoint?: EndpointPlan['action'];
  warning?: string;
}

interface ImporterOptions extends ConflictOptions {
  client: Client;
  createKeyClient(apiKey: string): Promise<Client>;
  mode: Mode;
  eventTypes: EventType[];
  dryRun: boolean;
}

/** A merchant's state after the rows so far. A dry run cannot read it back from the server. */
interface MerchantState extends MerchantEndpoints {
  name: string;
  exists: boolean;
  /** As it was before the import. */
  storedMerchant?: Merchant;
  importedKeys: Set<string>;
}

/** Imports the entries of one file. The entries of one merchant must be imported sequentially. */
export class Importer {
  readonly #options: ImporterOptions;
  /** The key undefined holds the invalid rows whose merchant is unknown. */
  readonly #rowsByMerchant: Map<string | undefined, ParsedRow[]>;
  readonly #merchants = new Map<string, MerchantState>();

  constructor(rows: ParsedRow[], options: ImporterOptions) {
    this.#options = options;
    this.#rowsByMerchant = Map.groupBy(rows, ({ merchantId }) => merchantId);
  }

  /** Writes each completed step to `result`, so that the caller can report it if a later step throws. */
  async importEntry({ merchantId, apiKey, notifications, endpoint }: ImportEntry, result: EntryResult): Promise<void> {
    const { client, dryRun } = this.#options;
    if (merchantId === OPERATOR_MERCHANT) throw new RowError(`The merchant_id "${merchantId}" is reserved.`);
    if (endpoint) validateEndpoint(endpoint, this.#options);
    const merchant = this.#merchants.get(merchantId) ?? (await this.#loadMerchant(merchantId));
    this.#merchants.set(merchantId, merchant);
    const plan = endpoint && (await this.#planEndpoint(endpoint, merchant));
    const isNewKey =
      apiKey !== undefined && !merchant.importedKeys.has(apiKey) && !(await this.#hasKey(merchantId, apiKey));

    if (!dryRun && !merchant.exists) {
      await client.call('POST /v1/merchants', { body: { id: merchantId, name: merchant.name, api_key: apiKey } });
    } else if (!dryRun && isNewKey) {
      await client.call('POST /v1/merchants/{id}/keys', { params: { id: merchantId }, body: { api_key: apiKey } });
    }
    result.merchant = merchant.exists ? 'exists' : 'created';
    merchant.exists = true;
    if (apiKey) {
      merchant.importedKeys.add(apiKey);
      result.key = isNewKey ? 'created' : 'exists';
    }
    if (notifications) result.warning = await this.#importNotifications(merchantId, notifications, merchant);

    if (!plan) return;
    if (!dryRun) await this.#applyPlan(merchantId, endpoint, plan);
    result.endpoint = plan.action;
    if (plan.action === 'exists') result.warning = plan.warning ?? result.warning;
    else merchant.importedUrls.add(endpoint.normalizedUrl);
  }

  /** Returns a warning instead of overwriting a merchant's address without `--update`. */
  async #importNotifications(
    id: string,
    body: NonNullable<ImportEntry['notifications']>,
    { storedMerchant }: MerchantState,
  ): Promise<string | undefined> {
    const { client, dryRun, update } = this.#options;
    const changedNames = (Object.keys(body) as (keyof typeof body)[]).filter(
      (name) => body[name] !== storedMerchant?.[name],
    );
    if (changedNames.length === 0) return undefined;
    if (storedMerchant?.notification_email && !update)
      return `The server has other values for ${changedNames.join(', ')}. To overwrite them, add --update.`;
    if (!dryRun) await client.call('PATCH /v1/merchants/{id}', { params: { id }, body });
  }

  async #loadMerchant(id: string): Promise<MerchantState> {
    const { client } = this.#options;
    const rows = this.#rowsByMerchant.get(id) ?? [];
    const name = rows.find(({ entry }) => entry?.name)?.entry?.name;
    const stored = await client.call('GET /v1/merchants/{id}', { params: { id } }).catch(ignoreNotFound);
    // Reusing another merchant's id would expose that merchant's events to this row's key and URL.
    if (stored && name !== undefined && stored.name !== name) {
      throw new RowError(
        `This merchant_id belongs to "${stored.name}". If that is the same merchant, use that name or none.`,
      );
    }
    return {
      name: name ?? id,
      exists: stored !== undefined,
      storedMerchant: stored,
      importedKeys: new Set(),
      stored: stored ? await Array.fromAsync(client.each('GET /v1/webhook_endpoints', { merchant: id })) : [],
      fileUrls: new Set(rows.flatMap(({ entry }) => entry?.endpoint?.normalizedUrl ?? [])),
      importedUrls: new Set(),
      hasInvalidRows: this.#rowsByMerchant.has(undefined) || rows.some(({ error }) => error),
    };
  }

  /** Authenticates with `apiKey` to find its owner, because the server stores only hashes. Throws for another owner. */
  async #hasKey(merchantId: string, apiKey: string): Promise<boolean> {
    const client = await this.#options.createKeyClient(apiKey);
    const identity = await client.call('GET /v1/me').catch((error: unknown) => {
      if (!(error instanceof PayhookError && error.status === 401)) throw error;
    });
    if (!identity) return false;
    if (identity.merchant?.id === merchantId) return true;
    throw new RowError('This api_key belongs to another merchant or to the operator.');
  }

  async #planEndpoint(entry: EndpointEntry, merchant: MerchantState): Promise<EndpointPlan> {
    if (merchant.importedUrls.has(entry.normalizedUrl)) return { action: 'exists' };
    const endpoint = matchEndpoint(entry, merchant, this.#options);
    if (!endpoint) return { action: 'created' };
    const credentials = await fetchCredentialState(this.#options.client, endpoint, entry);
    return planUpdate(endpoint, entry, credentials, this.#options);
  }

  async #applyPlan(merchant: string, entry: EndpointEntry, plan: EndpointPlan): Promise<void> {
    const { client } = this.#options;
    const { normalizedUrl, hasBasicAuth, ...body } = entry;
    if (plan.action === 'created') await client.call('POST /v1/webhook_endpoints', { merchant, body });
    if (plan.action !== 'updated') return;

    const request = { merchant, params: { id: plan.endpointId } };
    // The server may reject the changes, so they precede the irreversible replacement of the secret.
    if (Object.keys(plan.changes).length > 0) {
      await client.call('PATCH /v1/webhook_endpoints/{id}', { ...request, body: plan.changes });
    }
    if (plan.replacesSecret) {
      // During an overlap, X-PGW-Signature would use the replaced secret, which the receiver does not have.
      const rotation = { secret: entry.secret, overlap_seconds: 0 };
      await client.call('POST /v1/webhook_endpoints/{id}/rotate_secret', { ...request, body: rotation });
    }
  }
}

/** Throws a `RowError` for an endpoint that the server would reject, before the row has created anything. */
function validateEndpoint({ url, events = [] }: EndpointEntry, { mode, eventTypes }: ImporterOptions): void {
  parseUrl(url, mode);
  for (const pattern of events) {
    try {
      validateSubscription(eventTypes, [pattern]);
    } catch (error) {
      // The message quotes the value, so it is replaced if the value could be a secret in the wrong column.
      const isTypeName = /^[a-z_]+\.[a-z_.*]+$/.test(pattern);
      throw new RowError(isTypeName ? (error as Error).message : 'events contains a value that is not an event type.');
    }
  }
}
