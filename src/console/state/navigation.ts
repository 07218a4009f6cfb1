// The URL fragment is the source of truth for the view, its filters and the selected merchant.
import { effect, signal } from '@preact/signals';

export type QueryParams = Record<string, string | undefined>;

function parseRoute(): { path: string; params: QueryParams } {
  const [path = '', ...query] = location.hash.slice(1).split('?');
  const entries = [...new URLSearchParams(query.join('?'))].filter(([, value]) => value);
  return { path: path.replace(/\/+$/, '') || '/', params: Object.fromEntries(entries) };
}

export const currentRoute = signal(parseRoute());

addEventListener('hashchange', () => {
  currentRoute.value = parseRoute();
});

/** Builds the link to `path`. It includes the selected merchant unless `params.merchant` overrides it. */
export function buildHref(path: string, params: QueryParams = {}): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries({ merchant: currentRoute.value.params.merchant, ...params })) {
    if (value) query.set(name, value);
  }
  return query.toString() ? `#${path}?${query}` : `#${path}`;
}

const lastParamsByView = new Map<string, QueryParams>();
effect(() => {
  const { path, params } = currentRoute.value;
  lastParamsByView.set(`${path} ${params.merchant}`, params);
});

/** Builds the link back to the list at `path`, with the filters and the page that it had last. */
export const buildListHref = (path: string): string =>
  buildHref(path, lastParamsByView.get(`${path} ${currentRoute.value.params.merchant}`));

/** Builds the link to the current view, with `changes` merged into its query parameters. */
export const buildCurrentHref = (changes: QueryParams): string =>
  buildHref(currentRoute.value.path, { ...currentRoute.value.params, ...changes });

export function navigate(href: string): void {
  location.hash = href;
}

/** Navigates to `href`, replacing the current history entry. */
export function replaceRoute(href: string): void {
  history.replaceState(null, '', href);
  currentRoute.value = parseRoute();
}
