import type { UseQueryResult } from '@tanstack/preact-query';
import type { ComponentChildren } from 'preact';
import { buildCurrentHref, currentRoute } from '../state/navigation.ts';
import { getText } from '../text/index.ts';
import { QueryResult } from './feedback.tsx';

export interface Column<Row> {
  header: string;
  renderCell: (row: Row) => ComponentChildren;
  /** In a narrow viewport, a `primary` cell spans its row and a `secondary` cell is hidden. */
  priority?: 'primary' | 'secondary';
}

interface TableProps<Row> {
  /** `false` entries are ignored, which allows `condition && column`. */
  columns: (Column<Row> | false)[];
  empty: ComponentChildren;
}

export function Table<Row extends { id: string }>({ rows, columns, empty }: TableProps<Row> & { rows: Row[] }) {
  if (rows.length === 0) return <>{empty}</>;
  const visibleColumns = columns.filter((column) => column !== false);
  return (
    <div class="table">
      <table>
        <thead>
          <tr>{visibleColumns.map(({ header }) => (header ? <th key={header}>{header}</th> : <td key={header} />))}</tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={row.id}>
              {visibleColumns.map(({ header, renderCell, priority }) => (
                <td key={header} class={priority && `${priority}-cell`} data-label={header}>
                  {renderCell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** The API pages in one direction, so the URL's `cursor` holds the cursor of each page up to the current one. */
const getCursors = (): string[] => currentRoute.value.params.cursor?.split('.') ?? [];

/** Returns the pagination parameters for the cursor in the URL. */
export const getPageQuery = (): { limit: number; cursor?: string } => ({ limit: 25, cursor: getCursors().at(-1) });

function PageLink({ cursors, label }: { cursors: string[]; label: string }) {
  return (
    <a class="button" href={buildCurrentHref({ cursor: cursors.join('.') })} onClick={scrollToListTop}>
      {label}
    </a>
  );
}

const scrollToListTop = (event: Event) => (event.target as Element).closest('.card')?.scrollIntoView();

type ListQuery<Row> = UseQueryResult<{ data: Row[]; next_cursor: string | null }>;

export function PagedTable<Row extends { id: string }>({
  query,
  ...tableProps
}: TableProps<Row> & { query: ListQuery<Row> }) {
  const cursors = getCursors();
  const text = getText().common;
  return (
    <QueryResult query={query}>
      {({ data, next_cursor }) => (
        <div class="list" aria-busy={query.isPlaceholderData}>
          <Table rows={data} {...tableProps} />
          {(cursors.length > 0 || next_cursor) && (
            <footer class="actions">
              {cursors.length > 0 && <PageLink cursors={[]} label={text.newest} />}
              {cursors.length > 1 && <PageLink cursors={cursors.slice(0, -1)} label={text.newer} />}
              {next_cursor && <PageLink cursors={[...cursors, next_cursor]} label={text.older} />}
            </footer>
          )}
        </div>
      )}
    </QueryResult>
  );
}

const URL_TAIL_LENGTH = 16;

/** A long URL loses its middle, and other text its end. */
function ShortenedText({ text }: { text: string }) {
  if (!text.includes('/') || text.length <= 2 * URL_TAIL_LENGTH) return <>{text}</>;
  return (
    <span class="url-text">
      <span>{text.slice(0, -URL_TAIL_LENGTH)}</span>
      <span>{text.slice(-URL_TAIL_LENGTH)}</span>
    </span>
  );
}

/** A link whose click target covers its table row. */
export function RowLink({ href, name, detail }: { href: string; name: string; detail: ComponentChildren }) {
  return (
    <a class="row-link" href={href}>
      <b title={name}>
        <ShortenedText text={name} />
      </b>
      <small>{detail}</small>
    </a>
  );
}

/** Truncates `text` with an ellipsis, and shows the full text in a tooltip. */
export function TruncatedText({ text, href }: { text: string; href?: string }) {
  return (
    <span class="truncated" title={text}>
      {href ? (
        <a href={href}>
          <ShortenedText text={text} />
        </a>
      ) : (
        <ShortenedText text={text} />
      )}
    </span>
  );
}
