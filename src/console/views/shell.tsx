import {
  BellRing,
  BookOpen,
  Gauge,
  History,
  KeyRound,
  LifeBuoy,
  LogOut,
  type LucideIcon,
  Send,
  ShieldCheck,
  Store,
  Tags,
  Webhook,
  Zap,
} from 'lucide-preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Identity } from '../../client/index.ts';
import { OPERATOR_MERCHANT } from '../../domain/enums.ts';
import { NO_POLLING, useApiQuery } from '../state/api.ts';
import { buildHref, currentRoute, type QueryParams, replaceRoute } from '../state/navigation.ts';
import { isAllMerchantsScope, isOperator, selectedMerchantId, signOut } from '../state/session.ts';
import { getText } from '../text/index.ts';
import { Preferences, Sidebar } from '../ui/sidebar.tsx';
import { RelativeTime } from '../ui/time.tsx';
import { PauseNotice } from './pause.tsx';
import { View } from './routes.tsx';

const ALL_MERCHANTS_PARAMS = { merchant: undefined };

export function Shell({ identity }: { identity: Identity }) {
  const text = getText().shell;
  const { path } = currentRoute.value;
  const selectedMerchantName = useSelectedMerchantName();
  const mainRef = useRef<HTMLElement>(null);

  useLayoutEffect(() => {
    if (path === '/') replaceRoute(buildHref(isAllMerchantsScope.value ? '/overview' : '/endpoints'));
    // Resets the focus and scroll position as a page load does, for keyboard and screen reader users.
    mainRef.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path]);

  function handleSignOut() {
    signOut();
    replaceRoute(buildHref('/', ALL_MERCHANTS_PARAMS));
  }

  return (
    <div class="shell">
      <Sidebar
        badge={
          identity.mode !== 'live' && (
            <span class="badge warning">{identity.mode === 'test' ? text.testMode : text.sandbox}</span>
          )
        }
      >
        <nav>
          {isOperator.value && (
            <>
              <p>{text.operator}</p>
              <NavLink path="/overview" params={ALL_MERCHANTS_PARAMS} icon={Gauge} label={getText().overview.title} />
              <NavLink path="/merchants" params={ALL_MERCHANTS_PARAMS} icon={Store} label={getText().merchants.title} />
              {identity.manages_operator_keys && (
                <NavLink
                  path="/operator-keys"
                  params={ALL_MERCHANTS_PARAMS}
                  icon={KeyRound}
                  label={getText().operatorKeys.title}
                />
              )}
              <a href={buildHref('/endpoints', { merchant: OPERATOR_MERCHANT })}>
                <BellRing />
                {text.alerts}
              </a>
            </>
          )}
          <p>{identity.merchant?.name ?? selectedMerchantName ?? text.allMerchants}</p>
          <NavLink path="/endpoints" icon={Webhook} label={getText().endpoints.title} />
          <NavLink path="/deliveries" icon={Send} label={getText().deliveries.title} />
          <NavLink path="/events" icon={Zap} label={getText().events.title} />
          <NavLink path="/recoveries" icon={LifeBuoy} label={getText().recoveries.title} />
          <NavLink path="/event-types" icon={Tags} label={getText().catalogue.title} />
          <NavLink path="/verify" icon={ShieldCheck} label={getText().verify.title} />
          <NavLink path="/activity" icon={History} label={getText().activity.title} />
        </nav>
        <footer>
          <a href="docs" target="_blank" rel="noopener">
            <BookOpen />
            {text.reference}
          </a>
          <button type="button" onClick={handleSignOut}>
            <LogOut />
            {text.signOut}
          </button>
          {identity.expires_at && (
            <small>
              {text.sessionExpires} <RelativeTime at={identity.expires_at} />
            </small>
          )}
          <Preferences />
        </footer>
      </Sidebar>
      <main ref={mainRef} tabIndex={-1}>
        <PauseNotice />
        {selectedMerchantName && (
          <p class="merchant-banner">
            <span>
              {selectedMerchantId.value === OPERATOR_MERCHANT
                ? text.alertsBanner
                : text.merchantBanner(selectedMerchantName)}
            </span>
            <a href={buildHref('/merchants', ALL_MERCHANTS_PARAMS)}>{text.switchMerchant}</a>
            <a href={buildHref('/endpoints', ALL_MERCHANTS_PARAMS)}>{text.allMerchants}</a>
          </p>
        )}
        {path !== '/' && <View key={`${path} ${selectedMerchantId.value}`} path={path} />}
      </main>
    </div>
  );
}

function useSelectedMerchantName(): string | undefined {
  const id = selectedMerchantId.value;
  const { data } = useApiQuery('GET /v1/me', {}, { ...NO_POLLING, enabled: id !== undefined });
  return id === OPERATOR_MERCHANT ? getText().shell.alerts : id && (data?.merchant?.name ?? id);
}

function NavLink({
  path,
  params,
  icon: Icon,
  label,
}: {
  path: string;
  params?: QueryParams;
  icon: LucideIcon;
  label: string;
}) {
  const isCurrent = `${currentRoute.value.path}/`.startsWith(`${path}/`);
  return (
    <a href={buildHref(path, params)} aria-current={isCurrent ? 'page' : undefined}>
      <Icon />
      {label}
    </a>
  );
}
