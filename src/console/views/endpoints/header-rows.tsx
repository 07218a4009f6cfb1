import { Plus, X } from 'lucide-preact';
import { LIMITS } from '../../../domain/limits.ts';
import { getText } from '../../text/index.ts';

export interface HeaderRow {
  key: number;
  name: string;
  value: string;
  /** Whether the server stores a value for this header. The API never returns that value. */
  isStored: boolean;
}

export const toHeaderRows = (names: string[]): HeaderRow[] =>
  names.map((name, key) => ({ key, name, value: '', isStored: true }));

export const toHeaders = (rows: HeaderRow[]): Record<string, string | true> =>
  Object.fromEntries(rows.map(({ name, value, isStored }) => [name.trim(), isStored && !value.trim() ? true : value]));

interface HeaderRowsProps {
  rows: HeaderRow[];
  /** Whether the edited URL has a different origin, in which case the API requires new header values. */
  isOriginChanged: boolean;
  onChange: (rows: HeaderRow[]) => void;
}

export function HeaderRows({ rows, isOriginChanged, onChange }: HeaderRowsProps) {
  const text = getText().editor;
  const updateRow = (row: HeaderRow, change: Partial<HeaderRow>) =>
    onChange(rows.map((otherRow) => (otherRow === row ? { ...row, ...change } : otherRow)));
  const addRow = () => onChange([...rows, { key: (rows.at(-1)?.key ?? 0) + 1, name: '', value: '', isStored: false }]);
  // In the request's JSON object, a duplicate name would overwrite the earlier value.
  const isDuplicate = (row: HeaderRow) => rows.find(({ name }) => name.trim() === row.name.trim()) !== row;

  return (
    <fieldset name="headers">
      <legend>{text.headers}</legend>
      {rows.map((row) => (
        <div key={row.key} class="header-row">
          <input
            ref={(input) => input?.setCustomValidity(isDuplicate(row) ? text.duplicateHeader : '')}
            aria-label={text.headerName}
            placeholder={text.headerName}
            required
            readOnly={row.isStored}
            value={row.name}
            onInput={({ currentTarget }) => updateRow(row, { name: currentTarget.value })}
          />
          <input
            aria-label={text.headerValue}
            placeholder={row.isStored && !isOriginChanged ? text.headerUnchanged : text.headerValue}
            autocomplete="off"
            required={!row.isStored || isOriginChanged}
            value={row.value}
            onInput={({ currentTarget }) => updateRow(row, { value: currentTarget.value })}
          />
          <button
            type="button"
            class="icon-button"
            aria-label={`${text.removeHeader} ${row.name}`}
            onClick={() => onChange(rows.filter((otherRow) => otherRow !== row))}
          >
            <X />
          </button>
        </div>
      ))}
      {rows.length < LIMITS.customHeaders && (
        <button type="button" onClick={addRow}>
          <Plus />
          {text.addHeader}
        </button>
      )}
      <small>
        {isOriginChanged && rows.some(({ isStored }) => isStored) ? text.originChangedHint : text.headersHint}
      </small>
    </fieldset>
  );
}
