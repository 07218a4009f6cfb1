import type { UseQueryResult } from '@tanstack/preact-query';
import { CircleAlert, CircleCheck, Info, type LucideIcon, SearchX, TriangleAlert } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useRef } from 'preact/hooks';
import { PayhookError } from '../../client/index.ts';
import { isNotFound } from '../state/api.ts';
import { getText } from '../text/index.ts';
import { useDocumentTitle } from './layout.tsx';

const ICONS = { info: Info, success: CircleCheck, warning: TriangleAlert, error: CircleAlert };

interface NoticeProps {
  variant: keyof typeof ICONS;
  title?: ComponentChildren;
  actions?: ComponentChildren;
  /** The ARIA live region role, which makes screen readers announce the notice. */
  role?: 'alert' | 'status';
  children?: ComponentChildren;
}

export function Notice({ variant, title, actions, role, children }: NoticeProps) {
  const Icon = ICONS[variant];
  return (
    <div class={`notice ${variant}`} role={role}>
      <Icon />
      <div class="notice-text">
        {title && <strong>{title}</strong>}
        {children}
      </div>
      {actions && <div class="actions">{actions}</div>}
    </div>
  );
}

interface EmptyStateProps {
  icon: LucideIcon;
  title: string;
  hint?: string;
  children?: ComponentChildren;
}

export function EmptyState({ icon: Icon, title, hint, children }: EmptyStateProps) {
  return (
    <div class="empty-state">
      <Icon />
      <strong>{title}</strong>
      {hint && <p>{hint}</p>}
      {children}
    </div>
  );
}

export function NotFound({ hint }: { hint: string }) {
  const title = getText().common.notFound;
  useDocumentTitle(title);
  return (
    <div class="empty-state">
      <SearchX />
      <h1>{title}</h1>
      <p>{hint}</p>
      <a href="./#/">{getText().shell.home}</a>
    </div>
  );
}

export function LoadingIndicator() {
  return (
    <div class="loading" role="status" aria-busy="true" aria-label={getText().common.loading}>
      <span />
      <span />
      <span />
    </div>
  );
}

/** Returns the translated message of `error`. `fieldLabel` is the label of the field that it names. */
export function getErrorMessage(error: Error, fieldLabel?: string): string {
  if (!(error instanceof PayhookError)) return error.message;
  if (error.status === 0) return getText().common.networkError;
  const { invalidField, ...messages } = getText().apiErrors;
  const message =
    (messages as Record<string, string>)[error.code] ??
    (error.status < 500 ? messages.invalid_request : messages.internal_error);
  return fieldLabel ? invalidField(fieldLabel, message) : message;
}

/** The API explains an invalid value in English only, so that explanation follows without the field's API name. */
export function ErrorMessage({ error, fieldLabel }: { error: Error; fieldLabel?: string }) {
  const hasDetail = error instanceof PayhookError && error.status === 400 && !/_required$/.test(error.code);
  return (
    <>
      {getErrorMessage(error, fieldLabel)}
      {hasDetail && (
        <p class="error-detail" lang="en">
          {fieldLabel && error.param ? error.message.replace(error.param, 'It') : error.message}
        </p>
      )}
    </>
  );
}

interface QueryResultProps<Data> {
  query: UseQueryResult<Data>;
  children: (data: Data) => ComponentChildren;
}

/** Renders the data, loading state or error of `query`. */
export function QueryResult<Data>({ query, children }: QueryResultProps<Data>) {
  const isLoading = query.isPending || query.isPlaceholderData;
  // A refetch clears the error of a query that has no data. Retaining it prevents flicker.
  const lastError = useRef(query.error);
  if (!isLoading || query.errorUpdateCount === 0) lastError.current = query.error;
  const error = lastError.current;
  const data = error && isLoading ? undefined : query.data;
  const text = getText().common;
  if (isNotFound(error)) return <NotFound hint={text.notFoundHint} />;
  const retryButton = (
    <button type="button" onClick={() => query.refetch()}>
      {text.retry}
    </button>
  );
  return (
    <>
      {error && (
        <Notice
          variant={data ? 'warning' : 'error'}
          role="alert"
          title={data ? text.staleData : text.loadFailed}
          actions={retryButton}
        >
          <ErrorMessage error={error} />
        </Notice>
      )}
      {data === undefined ? !error && <LoadingIndicator /> : children(data)}
    </>
  );
}
