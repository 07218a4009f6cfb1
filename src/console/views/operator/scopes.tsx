import type { KeyScope } from '../../../domain/enums.ts';
import { getText } from '../../text/index.ts';
import { ChoiceField, type FormValues } from '../../ui/form.tsx';
import type { Column } from '../../ui/table.tsx';

export const readScopes = (values: FormValues): string[] =>
  Object.keys(values).flatMap((name) => /^scope\.(\w+)$/.exec(name)?.[1] ?? []);

export function ScopeFields({ scopes, defaultChecked }: { scopes: readonly KeyScope[]; defaultChecked?: boolean }) {
  const text = getText().access;
  return (
    <fieldset name="scopes">
      <legend>{text.scopes}</legend>
      {scopes.map((scope) => (
        <ChoiceField
          key={scope}
          type="checkbox"
          name={`scope.${scope}`}
          label={text.scopeNames[scope]}
          defaultChecked={defaultChecked}
        />
      ))}
    </fieldset>
  );
}

export const getScopeColumn = (): Column<{ scopes: KeyScope[] }> => ({
  header: getText().access.scopes,
  renderCell: ({ scopes }) => (
    <span class="tags">
      {scopes.map((scope) => (
        <span key={scope} class="badge neutral">
          {getText().access.scopeNames[scope]}
        </span>
      ))}
    </span>
  ),
});
