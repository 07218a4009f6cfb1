import { launchBrowser, openTab, openView, signIn } from '../../test/support/browser.ts';
import type { DatabaseName } from '../environment.ts';
import { measureInterleaved } from '../measure.ts';
import { formatCount, printComparison } from '../report.ts';
import type { SeededHistory } from '../seed.ts';

type Role = 'merchant' | 'operator';

function buildViewPaths({ merchant, delivery }: SeededHistory): Record<Role, Record<string, string>> {
  return {
    merchant: {
      endpoints: '/endpoints',
      'an endpoint': `/endpoints/${merchant.endpointId}`,
      deliveries: '/deliveries',
      'a delivery': `/deliveries/${delivery.id}`,
      events: '/events',
      'an event': `/events/${delivery.event_id}`,
      activity: '/activity',
    },
    operator: {
      overview: '/overview',
      merchants: '/merchants',
      'all endpoints': '/endpoints',
      'a merchant': `/merchants/${merchant.id}`,
      'all failed deliveries': '/deliveries?status=FAILED',
    },
  };
}

/** Compares the page load time of each console view that queries the database, on `history` and `baselineHistory`. */
export async function compareConsoleViews(
  history: SeededHistory,
  baselineHistory: SeededHistory,
  database: DatabaseName,
  roundCount: number,
): Promise<void> {
  await using browser = await launchBrowser();
  for (const role of ['merchant', 'operator'] as const) {
    const tabs = await Array.fromAsync([history, baselineHistory], async (seeded) => {
      const page = await openTab(browser, seeded.payhook.url);
      await signIn(page, role === 'merchant' ? seeded.merchant.apiKey : seeded.payhook.operatorKey);
      return { page, viewPaths: buildViewPaths(seeded)[role] };
    });
    for (const viewName of Object.keys(tabs[0].viewPaths)) {
      const pageLoads = tabs.map((tab) => () => openView(tab.page, tab.viewPaths[viewName]));
      const [value, baselineValue] = await measureInterleaved(roundCount, pageLoads);
      for (const { page } of tabs) {
        const alerts = await page.getByRole('alert').allInnerTexts();
        if (alerts.length > 0) throw new Error(`Console view "${viewName}" shows an error: ${alerts.join(' ')}`);
      }
      const baseline = { label: `${formatCount(baselineHistory.deliveryCount)} stored`, value: baselineValue };
      printComparison({
        label: `Console: ${viewName}, ${database}`,
        value,
        unit: 'ms',
        baseline,
        target: { max: 1.2 },
      });
    }
  }
}
