// Applies the size limit of a page. The database applies only the row limit, since it cannot know a row's JSON size.
import { LIMITS } from '../domain/limits.ts';
import type { Page } from '../store/pagination.ts';

interface SerializedPage<Item> {
  data: Item[];
  next_cursor: string | null;
}

export interface ItemLoader<Row, Item> {
  /** Returns an upper bound on the JSON size of the item of `row`. */
  getMaxBytes(row: Row): number;
  /** Returns the item of each of `rows`, in order, or undefined for one that has since been deleted. */
  loadItems(rows: Row[]): Promise<(Item | undefined)[]>;
}

/** Reserved for the fields that surround the items in a response. */
const ENVELOPE_BYTES = 8 * 1024;

/**
 * Loads the items of the leading `rows` that fit in `LIMITS.pageBytes`, and at least one. Each round loads only rows
 * whose upper bounds fit in the remaining bytes, so nothing is loaded and then discarded.
 */
export async function loadLeadingItems<Row, Item>(
  rows: Row[],
  { getMaxBytes, loadItems }: ItemLoader<Row, Item>,
): Promise<{ items: Item[]; rowCount: number }> {
  const items: Item[] = [];
  let remainingBytes = LIMITS.pageBytes - ENVELOPE_BYTES;
  let rowCount = 0;

  function takeNextRows(): Row[] {
    let totalBytes = 0;
    function isWithinLimit(row: Row, index: number): boolean {
      totalBytes += getMaxBytes(row);
      return totalBytes <= remainingBytes || (index === 0 && items.length === 0);
    }
    const pendingRows = rows.slice(rowCount);
    const overflowIndex = pendingRows.findIndex((row, index) => !isWithinLimit(row, index));
    return overflowIndex === -1 ? pendingRows : pendingRows.slice(0, overflowIndex);
  }

  for (let nextRows = takeNextRows(); nextRows.length > 0; nextRows = takeNextRows()) {
    for (const item of await loadItems(nextRows)) {
      if (item !== undefined) {
        remainingBytes -= Buffer.byteLength(JSON.stringify(item)) + ','.length;
        if (remainingBytes < 0 && items.length > 0) return { items, rowCount };
        items.push(item);
      }
      rowCount++;
    }
  }
  return { items, rowCount };
}

/** Returns the response for `page`, whose rows are summaries that `loader` expands. */
export async function loadPage<Row, Item>(
  { rows, nextCursor, getCursorAfter }: Page<Row>,
  loader: ItemLoader<Row, Item>,
): Promise<SerializedPage<Item>> {
  const { items, rowCount } = await loadLeadingItems(rows, loader);
  return { data: items, next_cursor: rowCount < rows.length ? getCursorAfter(rowCount - 1) : nextCursor };
}

/** Returns the response for `page`, whose rows are complete. */
export const serializePage = <Row, Item>(
  page: Page<Row>,
  serialize: (row: Row) => Item,
): Promise<SerializedPage<Item>> =>
  loadPage(page, { getMaxBytes: () => 0, loadItems: async (rows) => rows.map(serialize) });

/** Returns a page of a list that comes from the settings. Its cursor is an index. */
export function serializeSlice<Item>(
  items: Item[],
  { limit = items.length, cursor }: { limit?: number; cursor?: string },
): Promise<SerializedPage<Item>> {
  const start = Number(cursor ?? 0);
  const end = start + limit;
  const page = {
    rows: items.slice(start, end),
    nextCursor: end < items.length ? String(end) : null,
    getCursorAfter: (index: number) => String(start + index + 1),
  };
  return serializePage(page, (item) => item);
}
