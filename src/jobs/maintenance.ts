import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { reportExpiringCertificate } from '../services/certificates.ts';
import type { ServiceContext } from '../services/context.ts';
import type { MerchantEraser } from '../services/erasure.ts';
import { reorderNextDeliveries } from '../services/ordering.ts';
import { advanceRecovery } from '../services/recovery.ts';
import { expireEvents, expireRecords, type RetentionSettings } from '../services/retention.ts';
import { reportStaleSecrets } from '../services/secrets.ts';
import { skipNextDeliveries } from '../services/skipping.ts';
import { findEndpointIdsBeingOrdered } from '../store/chains.ts';
import { findEndpointIdsBeingSkipped, findEndpointIdsWithDueCertificateAlert } from '../store/endpoints.ts';
import { findMerchantIdsBeingErased } from '../store/merchants.ts';
import { findActiveRecoveries } from '../store/recoveries.ts';
import { forEachIsolated, type Job, processPages } from './periodic.ts';

interface MaintenanceSettings extends RetentionSettings {
  secretMaxAgeMs: number;
  sweepIntervalMs: number;
}

/** For work whose result a person is waiting for. */
const PROMPT_INTERVAL_MS = 500;

/** Returns the jobs that need only the database. Each is safe to run in any number of processes at once. */
export function createMaintenanceJobs(
  context: ServiceContext,
  eraseMerchant: MerchantEraser,
  settings: MaintenanceSettings,
): Job[] {
  const { database } = context;
  const intervalMs = settings.sweepIntervalMs;
  return [
    {
      name: 'recoveries',
      intervalMs: PROMPT_INTERVAL_MS,
      run: async (signal) =>
        forEachIsolated(await findActiveRecoveries(database), signal, ({ id }) =>
          processPages(signal, () => advanceRecovery(context, id)),
        ),
    },
    {
      name: 'skipping',
      intervalMs: PROMPT_INTERVAL_MS,
      run: async (signal) =>
        forEachIsolated(await findEndpointIdsBeingSkipped(database), signal, (endpointId) =>
          processPages(signal, () => skipNextDeliveries(context, endpointId)),
        ),
    },
    {
      name: 'ordering',
      intervalMs: PROMPT_INTERVAL_MS,
      run: async (signal) =>
        forEachIsolated(await findEndpointIdsBeingOrdered(database), signal, (endpointId) =>
          processPages(signal, () => reorderNextDeliveries(context, endpointId)),
        ),
    },
    {
      name: 'erasures',
      intervalMs,
      run: async (signal) => forEachIsolated(await findMerchantIdsBeingErased(database), signal, eraseMerchant),
    },
    { name: 'event retention', intervalMs, run: (signal) => expireEvents(context, settings.retentionMs, signal) },
    { name: 'record retention', intervalMs, run: (signal) => expireRecords(context, settings, signal) },
    {
      name: 'expiring certificates',
      intervalMs,
      run: async (signal) =>
        forEachIsolated(
          await findEndpointIdsWithDueCertificateAlert(database, context.clock.now()),
          signal,
          (endpointId) => reportExpiringCertificate(context, endpointId).then(() => yieldToEventLoop()),
        ),
    },
    {
      name: 'stale secrets',
      intervalMs,
      run: (signal) => processPages(signal, () => reportStaleSecrets(context, settings.secretMaxAgeMs)),
    },
  ];
}
