import type { ComponentChildren, InputHTMLAttributes, TargetedSubmitEvent, TextareaHTMLAttributes } from 'preact';
import { useEffect, useId, useRef } from 'preact/hooks';
import { PayhookError } from '../../client/index.ts';
import { getText } from '../text/index.ts';
import { ErrorMessage, Notice } from './feedback.tsx';

/** The trimmed values of a form's fields, by name. An empty field is undefined. */
export type FormValues = Record<string, string | undefined>;

export const createSubmitHandler =
  (onSubmit: (values: FormValues) => void) => (event: TargetedSubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    const fields = [...new FormData(event.currentTarget)];
    onSubmit(Object.fromEntries(fields.map(([name, value]) => [name, String(value).trim() || undefined])));
  };

interface FormProps {
  mutation: { isPending: boolean; error: Error | null };
  submitLabel: string;
  danger?: boolean;
  onSubmit: (values: FormValues) => void;
  onCancel: () => void;
  children: ComponentChildren;
}

/** Returns the control of the API field `param`, or else the one of its closest parent, such as `tls` for `tls.x`. */
function findField(form: HTMLFormElement | null, param: string | null): HTMLElement | undefined {
  for (let name = param ?? ''; name; name = name.replace(/(^|[.[])[^.[]*$/, '')) {
    const field = form?.querySelector<HTMLElement>(`[name="${CSS.escape(name)}"]`);
    if (field) return field;
  }
  return undefined;
}

function getFieldLabel(field: HTMLElement): string | undefined {
  const label =
    field instanceof HTMLFieldSetElement ? field.querySelector('legend') : (field as HTMLInputElement).labels?.[0];
  return field.ariaLabel ?? label?.textContent ?? undefined;
}

/** The browser cannot focus or explain a field inside a collapsed section. */
function expandSections(field: Element): void {
  for (let section = field.closest('details'); section; section = section.parentElement?.closest('details') ?? null)
    section.open = true;
}

/** The form of `mutation`. On an API error, it displays the message and focuses the field named by `error.param`. */
export function Form({ mutation: { isPending, error }, submitLabel, danger, onSubmit, onCancel, children }: FormProps) {
  const formRef = useRef<HTMLFormElement>(null);
  const invalidField = error instanceof PayhookError ? findField(formRef.current, error.param) : undefined;
  useEffect(() => {
    const control = invalidField?.querySelector<HTMLElement>('input, textarea') ?? invalidField;
    if (!control) return;
    control.setAttribute('aria-invalid', 'true');
    expandSections(control);
    control.focus();
    return () => control.removeAttribute('aria-invalid');
  }, [error]);

  return (
    <form
      ref={formRef}
      class="form"
      onInvalidCapture={({ target }) => expandSections(target as Element)}
      onSubmit={createSubmitHandler(onSubmit)}
    >
      {children}
      <footer>
        {error && (
          <Notice variant="error" role="alert">
            <ErrorMessage error={error} fieldLabel={invalidField && getFieldLabel(invalidField)} />
          </Notice>
        )}
        <div class="actions">
          <button type="button" onClick={onCancel}>
            {getText().common.back}
          </button>
          <button type="submit" class={danger ? 'danger' : 'primary'} aria-disabled={isPending}>
            {submitLabel}
          </button>
        </div>
      </footer>
    </form>
  );
}

/** Without `max`, the year field accepts six digits before the focus advances. */
export const DATETIME_INPUT_PROPS = { type: 'datetime-local', max: '9999-12-31T23:59' } as const;

type FieldProps = { label: string; hint?: string } & InputHTMLAttributes<HTMLInputElement>;

export function Field({ label, hint, ...inputProps }: FieldProps) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input id={id} aria-describedby={hint && `${id}-hint`} autocomplete="off" spellcheck={false} {...inputProps} />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function TextAreaField({ label, ...props }: { label: string } & TextareaHTMLAttributes<HTMLTextAreaElement>) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <textarea id={id} rows={3} autocomplete="off" spellcheck={false} {...props} />
    </div>
  );
}

export function SelectField({
  label,
  name,
  options,
  defaultValue,
}: {
  label: string;
  name: string;
  options: [value: string, label: string][];
  defaultValue?: string;
}) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} name={name}>
        {options.map(([value, optionLabel]) => (
          <option
            key={value}
            value={value}
            ref={(option) => void option?.toggleAttribute('selected', value === defaultValue)}
          >
            {optionLabel}
          </option>
        ))}
      </select>
    </div>
  );
}

type ChoiceFieldProps = { label: ComponentChildren; hint?: string } & InputHTMLAttributes<HTMLInputElement>;

/** A checkbox or a radio button. */
export function ChoiceField({ label, hint, ...inputProps }: ChoiceFieldProps) {
  return (
    <label class="choice-field">
      <input {...inputProps} />
      <span>{label}</span>
      {hint && <small>{hint}</small>}
    </label>
  );
}
