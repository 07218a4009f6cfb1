import { keepPreviousData, QueryClient, type UseQueryResult, useMutation, useQuery } from '@tanstack/preact-query';
import { useRef } from 'preact/hooks';
import { PayhookError, type RequestOf, type RouteName, type RouteResponse } from '../../client/index.ts';
import { generateIdempotencyKey } from '../../client/request.ts';
import { isOperator, isUnauthorized, selectedMerchantId, session, signOut } from './session.ts';

const POLL_INTERVAL_MS = 3000;

/** The polling interval for an operation in progress, such as a pending delivery. */
export const FAST_POLL_INTERVAL_MS = 500;

/** How long all queries use the fast interval after a mutation, whose effects may be asynchronous. */
const POST_MUTATION_POLL_MS = 2000;
let lastMutationAtMs = 0;

export const queryClient = new QueryClient({
  defaultOptions: {
    // A server on loopback is reachable even when `navigator.onLine` is false.
    queries: { networkMode: 'always', retry: false },
    // A mutation's response may contain a secret, so it is not cached.
    mutations: { networkMode: 'always', gcTime: 0 },
  },
});

// Cached responses must not leak into the next session.
session.subscribe(() => queryClient.clear());

async function sendRequest<Name extends RouteName>(name: Name, request: RequestOf<Name>): Promise<RouteResponse<Name>> {
  const currentSession = session.value;
  if (currentSession.state !== 'signed-in') {
    throw new Error(`Cannot request ${name}: the session state is ${currentSession.state}.`);
  }
  const callRoute = currentSession.client.call as (
    name: Name,
    request: RequestOf<Name>,
  ) => Promise<RouteResponse<Name>>;
  try {
    return await callRoute(name, { ...request, merchant: isOperator.value ? request.merchant : undefined });
  } catch (error) {
    if (isUnauthorized(error) && session.value === currentSession) signOut('sessionExpired');
    throw error;
  }
}

export const isNotFound = (error: unknown): boolean => error instanceof PayhookError && error.status === 404;

interface ApiQueryOptions<Data> {
  enabled?: boolean;
  /** False discards the response when the view is left, so that an old one is never displayed. */
  isCached?: boolean;
  /** Returns the polling interval in ms, false to stop polling, or undefined for the default. */
  getPollInterval?: (data: Data) => number | false | undefined;
}

/** Queries the route `name` for the selected merchant, and polls it while the tab is visible. */
export function useApiQuery<Name extends RouteName>(
  name: Name,
  request: RequestOf<Name>,
  { enabled, isCached = true, getPollInterval }: ApiQueryOptions<RouteResponse<Name>> = {},
): UseQueryResult<RouteResponse<Name>> {
  const scopedRequest = { merchant: selectedMerchantId.value, ...request };
  return useQuery<RouteResponse<Name>>({
    queryKey: [name, scopedRequest],
    queryFn: ({ signal }) => sendRequest(name, { ...scopedRequest, signal }),
    refetchInterval({ state: { data, error } }) {
      if (error instanceof PayhookError && [400, 403, 404].includes(error.status)) return false;
      // A rate-limited or failed query is retried at the default interval, even if it normally polls faster or never.
      if (error) return POLL_INTERVAL_MS;
      const defaultIntervalMs =
        Date.now() - lastMutationAtMs < POST_MUTATION_POLL_MS ? FAST_POLL_INTERVAL_MS : POLL_INTERVAL_MS;
      return (data === undefined ? undefined : getPollInterval?.(data)) ?? defaultIntervalMs;
    },
    // A list stays mounted, and keeps the focus, while another page or filter loads.
    placeholderData: 'query' in request ? keepPreviousData : undefined,
    enabled,
    ...(!isCached && { gcTime: 0 }),
  });
}

/** `useApiQuery` options for a response that does not change while the view is mounted. */
export const NO_POLLING = { getPollInterval: () => false as const };

export interface ApiMutation<Name extends RouteName> {
  isPending: boolean;
  error: Error | null;
  reset(): void;
  /** Does nothing while a request is pending. */
  mutate(request: RequestOf<Name>, options?: { onError(error: Error): void }): void;
}

/** A control that a change has removed leaves the focus on the body, where a keyboard user would start over. */
function restoreFocus(): void {
  if (document.activeElement === document.body) document.querySelector('main')?.focus({ preventScroll: true });
}

/**
 * Returns a mutation for the route `name`. Repeating a request that has failed reuses its `Idempotency-Key`, so a lost
 * response causes no second effect. `onSuccess` runs even if the view has been left, and all queries are then refetched.
 */
export function useApiMutation<Name extends RouteName>(
  name: Name,
  onSuccess?: (response: RouteResponse<Name>) => void,
): ApiMutation<Name> {
  const { current: intent } = useRef({ requestJson: '', idempotencyKey: '', isPending: false });
  const { isPending, error, reset, mutate } = useMutation({
    mutationFn: (request: RequestOf<Name>) => sendRequest(name, request),
    onSuccess(response) {
      intent.requestJson = '';
      onSuccess?.(response);
      lastMutationAtMs = Date.now();
      void queryClient.invalidateQueries().then(() => setTimeout(restoreFocus, 50));
    },
    onSettled() {
      intent.isPending = false;
    },
  });
  return {
    isPending,
    error,
    reset,
    mutate(request, options) {
      if (intent.isPending) return;
      const requestJson = JSON.stringify(request);
      if (requestJson !== intent.requestJson)
        Object.assign(intent, { requestJson, idempotencyKey: generateIdempotencyKey() });
      intent.isPending = true;
      mutate({ merchant: selectedMerchantId.value, ...request, idempotencyKey: intent.idempotencyKey }, options);
    },
  };
}

/** Saves the events that match `query` as a CSV file. */
export async function downloadEventExport(query: RequestOf<'GET /v1/exports/events'>['query']): Promise<void> {
  if (session.value.state !== 'signed-in') return;
  const chunks: BlobPart[] = [];
  for await (const chunk of session.value.client.download('GET /v1/exports/events', {
    query,
    merchant: selectedMerchantId.value,
  })) {
    chunks.push(new Blob([chunk as BlobPart]));
  }
  const href = URL.createObjectURL(new Blob(chunks, { type: 'text/csv' }));
  Object.assign(document.createElement('a'), { href, download: 'events.csv' }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

interface ResourceRequest {
  params: { id: string };
  merchant: string;
}

/** Builds the request for a resource, scoped to its merchant even if the operator has selected none. */
export const toResourceRequest = ({ id, merchant_id }: { id: string; merchant_id: string }): ResourceRequest => ({
  params: { id },
  merchant: merchant_id,
});
