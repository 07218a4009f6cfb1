import { Plus, X } from 'lucide-preact';
import { useEffect, useState } from 'preact/hooks';
import type { Endpoint, FilterCondition } from '../../../client/index.ts';
import { FILTER_OPERATORS, type FilterOperator } from '../../../domain/enums.ts';
import { LIMITS } from '../../../domain/limits.ts';
import { NO_POLLING, toResourceRequest, useApiQuery } from '../../state/api.ts';
import { getText } from '../../text/index.ts';
import { ErrorMessage } from '../../ui/feedback.tsx';
import { Badge } from '../badges.tsx';
import { type ConditionRow, toCondition } from './settings.ts';

const PREVIEW_DELAY_MS = 400;
const PREVIEW_ROW_COUNT = 5;

export const formatCondition = ({ path, op, value }: FilterCondition): string =>
  `${path} ${getText().filter.operators[op]} ${JSON.stringify(value)}`;

interface FilterEditorProps {
  endpoint?: Endpoint;
  rows: ConditionRow[];
  onChange: (rows: ConditionRow[]) => void;
}

export function FilterEditor({ endpoint, rows, onChange }: FilterEditorProps) {
  const text = getText().filter;
  const updateRow = (row: ConditionRow, change: Partial<ConditionRow>) =>
    onChange(rows.map((other) => (other === row ? { ...row, ...change, stored: undefined } : other)));
  const addRow = () => onChange([...rows, { key: (rows.at(-1)?.key ?? 0) + 1, path: '', op: 'eq', text: '' }]);
  return (
    <fieldset name="filter">
      <legend>{text.title}</legend>
      {rows.map((row, index) => (
        <div key={row.key} class="condition-row">
          <input
            name={`filter[${index}].path`}
            aria-label={text.path}
            placeholder="amount"
            required
            value={row.path}
            onInput={({ currentTarget }) => updateRow(row, { path: currentTarget.value })}
          />
          <select
            aria-label={text.operator}
            value={row.op}
            onChange={({ currentTarget }) => updateRow(row, { op: currentTarget.value as FilterOperator })}
          >
            {FILTER_OPERATORS.map((op) => (
              <option key={op} value={op}>
                {text.operators[op]}
              </option>
            ))}
          </select>
          <input
            name={`filter[${index}].value`}
            aria-label={text.value}
            placeholder={{ in: 'USDT, USDC', exists: 'true' }[row.op as string]}
            required
            value={row.text}
            onInput={({ currentTarget }) => updateRow(row, { text: currentTarget.value })}
          />
          <button
            type="button"
            class="icon-button"
            aria-label={`${text.remove} ${row.path}`}
            onClick={() => onChange(rows.filter((other) => other !== row))}
          >
            <X />
          </button>
        </div>
      ))}
      {rows.length < LIMITS.filterConditions && (
        <button type="button" onClick={addRow}>
          <Plus />
          {text.add}
        </button>
      )}
      <small>{text.hint}</small>
      {endpoint && (
        <FilterPreview endpoint={endpoint} filter={rows.filter((row) => row.path && row.text).map(toCondition)} />
      )}
    </fieldset>
  );
}

function FilterPreview({ endpoint, filter: typedFilter }: { endpoint: Endpoint; filter: FilterCondition[] }) {
  const text = getText().filter;
  const [filter, setFilter] = useState(typedFilter);
  useEffect(() => {
    const timer = setTimeout(() => setFilter(typedFilter), PREVIEW_DELAY_MS);
    return () => clearTimeout(timer);
  }, [JSON.stringify(typedFilter)]);
  const request = { ...toResourceRequest(endpoint), body: { filter } };
  const { data, error } = useApiQuery('POST /v1/webhook_endpoints/{id}/preview_filter', request, {
    ...NO_POLLING,
    enabled: filter.length > 0,
  });
  const events = filter.length > 0 ? data?.data : undefined;
  return (
    <div class="form" aria-live="polite">
      {error && (
        <div>
          <ErrorMessage error={error} />
        </div>
      )}
      {events && <b>{text.preview(events.filter(({ matches }) => matches).length, events.length)}</b>}
      <ul class="checklist">
        {events?.slice(0, PREVIEW_ROW_COUNT).map(({ event_id, failed_condition }) => (
          <li key={event_id}>
            <Badge
              variant={failed_condition ? 'neutral' : 'success'}
              label={failed_condition ? text.filtered : text.matches}
            />
            <code>{event_id}</code>
            {failed_condition && <small>{text.fails(formatCondition(failed_condition))}</small>}
          </li>
        ))}
      </ul>
    </div>
  );
}
