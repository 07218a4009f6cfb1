import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { CursorExpiredError, ValidationError } from '../domain/errors.ts';
import type { EventSummary } from '../store/events.ts';
import { type FeedKey, findFeedExpiry, findLastFeedKeys, findOpenPublishes, listFeedEvents } from '../store/feed.ts';
import { findMetaValue } from '../store/meta.ts';
import type { Page } from '../store/pagination.ts';
import type { ServiceContext } from './context.ts';
import { FeedWatcher } from './feed-watcher.ts';
import { createSecretCipher, type SecretCipher } from './secret-cipher.ts';

/** `expiry` is the merchant's last expired event when the cursor was issued, which the reader can never have missed. */
type Cursor = [after: FeedKey, expiry: FeedKey];

export interface EventFeed {
  /** Resolves once the feed has an event after `cursor`, or `signal` aborts. Returns the cursor, with `now` resolved. */
  waitForEvents(merchantId: string, cursor: string | undefined, signal: AbortSignal): Promise<string>;
  /** `nextCursor` is never null. */
  readPage(merchantId: string, cursor: string | undefined, limit: number): Promise<Page<EventSummary>>;
}

const PUBLISH_POLL_MS = 4;
/** A publish that takes longer is stalled. The page is then empty, and the database ends it within 10 s. */
const MAX_PUBLISH_WAIT_MS = 2000;

export function createEventFeed(context: ServiceContext): EventFeed {
  const { database } = context;
  const watcher = new FeedWatcher(database);
  let cipher: SecretCipher | undefined;

  /** A position would tell a merchant how many events the others have. This key outlasts a change of the master key. */
  async function loadCipher(): Promise<SecretCipher> {
    cipher ??= createSecretCipher(hash('sha256', `feed ${await findMetaValue(database, 'installation_id')}`, 'buffer'));
    return cipher;
  }

  const findLastKey = async (merchantId: string) =>
    (await findLastFeedKeys(database, [merchantId])).get(merchantId) ?? '';

  async function parseCursor(merchantId: string, text: string | undefined): Promise<Cursor> {
    if (text === undefined || text === 'now')
      return [text ? await findLastKey(merchantId) : '', await findFeedExpiry(database, merchantId)];
    const { decrypt } = await loadCipher();
    try {
      return decrypt<Cursor>(merchantId, Buffer.from(text, 'base64url'));
    } catch {
      throw new ValidationError('cursor', 'must be now, or a next_cursor from this merchant’s feed');
    }
  }

  async function createCursorFormatter(merchantId: string): Promise<(cursor: Cursor) => string> {
    const { encrypt } = await loadCipher();
    return (cursor) => encrypt(merchantId, cursor).toString('base64url');
  }

  /** Returns true once the transactions that hold a position now have ended. No other transaction matters. */
  async function waitForOpenPublishes(): Promise<boolean> {
    const deadline = performance.now() + MAX_PUBLISH_WAIT_MS;
    let open = await findOpenPublishes(database);
    while (open.size > 0 && performance.now() < deadline) {
      await sleep(PUBLISH_POLL_MS);
      open = open.intersection(await findOpenPublishes(database));
    }
    return open.size === 0;
  }

  return {
    async waitForEvents(merchantId, text, signal) {
      const cursor = await parseCursor(merchantId, text);
      const [after] = cursor;
      const isBehind =
        (await findLastKey(merchantId)) > after ||
        (await findFeedExpiry(database, merchantId)) > (cursor.toSorted().at(-1) as FeedKey);
      if (!isBehind) await watcher.waitForEvent(merchantId, after, signal);
      return text === undefined || text === 'now' ? (await createCursorFormatter(merchantId))(cursor) : text;
    },

    async readPage(merchantId, text, limit) {
      const [after, knownExpiry] = await parseCursor(merchantId, text);
      // An event with a lower position than `last` has committed, or its transaction is open now.
      const last = await findLastKey(merchantId);
      const isReadable = last > after && (await waitForOpenPublishes());
      const rows = isReadable ? await listFeedEvents(database, merchantId, { after, last, limit }) : [];
      const expiry = await findFeedExpiry(database, merchantId);
      if (expiry > after && expiry > knownExpiry) throw new CursorExpiredError();

      const formatCursor = await createCursorFormatter(merchantId);
      const getCursorAfter = (index: number) => formatCursor([rows[index]?.feedKey ?? after, expiry]);
      const isUnchanged = rows.length === 0 && text !== undefined && text !== 'now';
      return { rows, getCursorAfter, nextCursor: isUnchanged ? text : getCursorAfter(rows.length - 1) };
    },
  };
}
