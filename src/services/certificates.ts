import { getExpiryTime } from '../domain/endpoint-tls.ts';
import { lockEndpoints } from '../store/endpoints.ts';
import { runInTransaction, type ServiceContext } from './context.ts';
import { decryptCredentials } from './endpoint-credentials.ts';
import { saveEndpoint } from './endpoints.ts';

/** Emits the endpoint's `endpoint.certificate_expiring` alert if it is due, once for each `tls` value. */
export const reportExpiringCertificate = (serviceContext: ServiceContext, endpointId: string): Promise<void> =>
  runInTransaction(serviceContext, async (context) => {
    const [endpoint] = await lockEndpoints(context.transaction, [endpointId]);
    if (!endpoint || (endpoint.certificate_alert_at ?? Number.POSITIVE_INFINITY) > context.clock.now()) return;
    const { tls } = decryptCredentials(context, endpoint);
    const details = { expires_at: tls && new Date(getExpiryTime(tls)) };
    await saveEndpoint(context, { ...endpoint, certificate_alert_at: null }, [
      { type: 'endpoint.certificate_expiring', details },
    ]);
  });
