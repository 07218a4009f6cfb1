import { computed, signal } from '@preact/signals';
import { type Client, createClient, type Identity, PayhookError } from '../../client/index.ts';
import { BASE_URL } from './installation.ts';
import { currentRoute, replaceRoute } from './navigation.ts';

/** The reason for a signed-out session. An `Error` is a server or network error, so the key may still be valid. */
export type SignInError = 'invalidKey' | 'sessionExpired' | 'keyInLink' | Error;

type KeySource = 'form' | 'link' | 'storage';

type Session =
  | { state: 'resuming' }
  | { state: 'signed-out'; error?: SignInError }
  | { state: 'signed-in'; client: Client; identity: Identity };

// sessionStorage persists across reloads and is cleared when the tab closes.
const API_KEY_STORAGE_KEY = 'payhook.key';

const SIGN_IN_RETRY_MS = 2000;
let retryTimer: ReturnType<typeof setTimeout> | undefined;

export const session = signal<Session>({ state: 'signed-out' });

export const identity = computed(() => (session.value.state === 'signed-in' ? session.value.identity : undefined));
export const isOperator = computed(() => identity.value?.role === 'operator');

export const canWrite = computed(() => identity.value?.scopes.includes('write') ?? false);

/** The merchant that scopes the operator's requests. */
export const selectedMerchantId = computed(() => (isOperator.value ? currentRoute.value.params.merchant : undefined));
export const isAllMerchantsScope = computed(() => isOperator.value && !selectedMerchantId.value);

export const isUnauthorized = (error: unknown): boolean => error instanceof PayhookError && error.status === 401;

export function signOut(error?: SignInError): void {
  sessionStorage.removeItem(API_KEY_STORAGE_KEY);
  session.value = { state: 'signed-out', error };
}

export async function signIn(apiKey: string, source: KeySource, isRetry = false): Promise<void> {
  const unauthorizedError = source === 'form' ? 'invalidKey' : 'sessionExpired';
  // Keys are printable ASCII, and `fetch` throws on some other characters in a header.
  if (!/^[!-~]+$/.test(apiKey)) return signOut(unauthorizedError);
  clearTimeout(retryTimer);
  if (source !== 'form' && !isRetry) session.value = { state: 'resuming' };
  // No retries: errors are displayed immediately, and polling repeats the queries.
  const client = createClient({ url: BASE_URL, apiKey, retries: 0 });
  try {
    const identity = await client.call('GET /v1/me');
    // An API key in a link is rejected, because the link is stored in the browser's history.
    if (source === 'link' && identity.expires_at === null) return signOut('keyInLink');
    sessionStorage.setItem(API_KEY_STORAGE_KEY, apiKey);
    session.value = { state: 'signed-in', client, identity };
  } catch (error) {
    if (isUnauthorized(error)) return signOut(unauthorizedError);
    session.value = { state: 'signed-out', error: error as Error };
    // A link's token has left the URL, so it would be lost with a short outage.
    const isForbidden = error instanceof PayhookError && error.status === 403;
    if (source !== 'form' && !isForbidden)
      retryTimer = setTimeout(() => signIn(apiKey, source, true), SIGN_IN_RETRY_MS);
  }
}

/** Removes a sign-in link from the URL and signs in with its token. Returns whether the URL had a token. */
function consumeSignInLink(): boolean {
  const { token, view } = currentRoute.value.params;
  if (currentRoute.value.path !== '/sign-in') return false;
  replaceRoute(view?.startsWith('/') ? `#${view}` : '#/');
  if (!token) return false;
  signOut();
  void signIn(token.trim(), 'link');
  return true;
}

export function startSession(): void {
  const storedKey = sessionStorage.getItem(API_KEY_STORAGE_KEY);
  if (!consumeSignInLink() && storedKey) void signIn(storedKey, 'storage');
  // Opening a link in a tab that already runs the console changes only the fragment, without a page load.
  addEventListener('hashchange', consumeSignInLink);
}
