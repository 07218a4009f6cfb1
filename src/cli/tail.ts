import { isRetryable } from '../client/errors.ts';
import type { Page } from '../client/types.ts';
import { type CliContext, createInterruptSignal } from './context.ts';
import { ignoreNotFound } from './errors.ts';
import { waitForNextPoll } from './polling.ts';

const POLL_INTERVAL_MS = 500;
const PAGE_SIZE = 100;
const MAX_REFETCHES_PER_POLL = 25;

interface ListItem {
  id: string;
  created_at: string;
}

export interface TailSource<Item> {
  name: string;
  /** Returns a page of the list, newest first. */
  fetchPage(paging: { limit: number; cursor?: string }): Promise<Page<Item>>;
  printItem(item: Item): void;
  /** For mutable items, which are tracked individually after they have left the first page. */
  changes?: {
    /** Returns a value that changes whenever the item should be printed again. */
    getVersion(item: Item): string;
    /** Returns the earliest time of the next change in Unix milliseconds, or undefined for a terminal item. */
    getNextChangeTime(item: Item): number | undefined;
    fetchItem(id: string): Promise<Item>;
  };
}

/** Prints each item that is created or changed from now on, oldest first, until the command is interrupted. */
export async function tailItems<Item extends ListItem>(context: CliContext, source: TailSource<Item>): Promise<void> {
  const { output } = context;
  const pollChanges = await createPoller(source);
  const interruptSignal = createInterruptSignal(context);
  output.printStderr(`Waiting for ${source.name}. Press Ctrl-C to stop.`, 'dim');

  let isConnected = true;
  while (await waitForNextPoll(POLL_INTERVAL_MS, interruptSignal)) {
    try {
      await pollChanges();
      if (!isConnected) output.printStderr('Reconnected.', 'green');
      isConnected = true;
    } catch (error) {
      if (!isRetryable(error)) throw error;
      if (isConnected) output.printStderr(`${error.message} Retrying.`, 'yellow');
      isConnected = false;
    }
  }
}

/** Reads the current state of `source`, and returns a function that prints the changes since its previous call. */
export async function createPoller<Item extends ListItem>(source: TailSource<Item>): Promise<() => Promise<void>> {
  const { fetchPage, printItem, changes } = source;
  /** The items that the previous poll listed. */
  let recentItems = new Map<string, Item>();
  /** Non-terminal items that the list no longer returns, in round-robin order. */
  const trackedItems = new Map<string, Item>();
  /** An unseen item with an earlier `created_at` is not new: an erasure has moved it onto the page. */
  let watermark = '';

  const hasChanged = (previous: Item, current: Item): boolean =>
    changes?.getVersion(previous) !== changes?.getVersion(current);

  function trackIfNonTerminal(item: Item): void {
    if (changes?.getNextChangeTime(item) !== undefined) trackedItems.set(item.id, item);
  }

  /** Reads pages until one has an item that satisfies `isKnown`. A page can be short without being the last. */
  async function fetchNewestItems(isKnown: (item: Item) => boolean): Promise<Page<Item>> {
    const items: Item[] = [];
    for (let cursor: string | undefined; ;) {
      const { data, next_cursor } = await fetchPage({ limit: PAGE_SIZE, cursor });
      items.push(...data);
      if (next_cursor === null || data.some(isKnown)) return { data: items, next_cursor };
      cursor = next_cursor;
    }
  }

  function storeRecentItems({ data: items, next_cursor }: Page<Item>): void {
    recentItems = new Map(items.map((item) => [item.id, item]));
    const boundaryItem = items[PAGE_SIZE - 1] ?? (next_cursor === null ? undefined : items.at(-1));
    if (boundaryItem && boundaryItem.created_at > watermark) watermark = boundaryItem.created_at;
  }

  async function pollList(): Promise<void> {
    const page = await fetchNewestItems((item) => recentItems.has(item.id) || item.created_at < watermark);
    for (const item of page.data.toReversed()) {
      const previous = recentItems.get(item.id) ?? trackedItems.get(item.id);
      if (previous ? hasChanged(previous, item) : item.created_at >= watermark) printItem(item);
      recentItems.delete(item.id);
      trackedItems.delete(item.id);
    }
    recentItems.forEach(trackIfNonTerminal);
    storeRecentItems(page);
  }

  async function pollTrackedItems(): Promise<void> {
    const dueItems = trackedItems
      .values()
      .filter((item) => (changes?.getNextChangeTime(item) ?? 0) <= Date.now())
      .take(MAX_REFETCHES_PER_POLL)
      .toArray();
    for (const previous of dueItems) {
      const item = await changes?.fetchItem(previous.id).catch(ignoreNotFound);
      // Deleting and inserting an item moves it to the end of the map.
      trackedItems.delete(previous.id);
      if (item) trackIfNonTerminal(item);
      if (item && hasChanged(previous, item)) printItem(item);
    }
  }

  storeRecentItems(await fetchNewestItems(() => true));
  return () => pollList().then(pollTrackedItems);
}
