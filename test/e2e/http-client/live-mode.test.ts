import { expect } from 'vitest';
import { createDelivery } from '../../support/deliveries.ts';
import { test } from '../../support/fixtures.ts';
import { createCertificates, shouldSkipOpenssl } from '../../support/network/certificates.ts';
import { startDnsServer } from '../../support/network/dns-server.ts';
import { shouldSkipSquid, startSquid } from '../../support/network/squid.ts';
import { findFreePort, waitUntil } from '../../support/processes.ts';

test('live mode delivers over DNS, Squid and TLS, and consumes attempts only for the receiver’s failures', async ({
  launch,
  createReceiver,
  onTestFinished,
  skip,
}) => {
  skip(shouldSkipOpenssl(), 'openssl is not installed');
  skip(shouldSkipSquid(), 'squid is not installed');
  const certificates = createCertificates();
  const dns = await startDnsServer();
  onTestFinished(() => void dns.close());
  const stoppedSquid = await startSquid();
  await stoppedSquid.stop();
  const env = {
    PAYHOOK_ALLOW_NETWORKS: '127.0.0.1',
    PAYHOOK_DNS_SERVERS: dns.address,
    PAYHOOK_EGRESS_PROXY: stoppedSquid.url.href,
    NODE_EXTRA_CA_CERTS: certificates.rootFile,
  };
  const payhook = await launch(env, { command: 'serve' });
  const receiver = await createReceiver({ tls: certificates.getTlsOptions() });
  const hostname = dns.addHost();

  async function deliverTo(url) {
    const merchant = await payhook.createMerchant();
    const { id } = await createDelivery(merchant, url);
    return {
      id,
      getDelivery: () => merchant.getDelivery(id),
      waitForAttempt: () => merchant.waitForDelivery(id, { attempts: 1 }),
    };
  }

  // While the proxy is down, it is not bypassed and no attempt is consumed.
  const delivery = await deliverTo(`https://us%C3%A9r:p%40ss@${hostname}:${receiver.port}/hooks`);
  const logLine = await waitUntil('an error log line', () =>
    payhook.logs().find((line) => line.delivery_id === delivery.id),
  );
  expect(logLine.err.message).toBe('The egress proxy cannot be reached (ECONNREFUSED).');
  expect(await delivery.getDelivery()).toMatchObject({ status: 'PENDING', attempts: 0 });
  expect(receiver.requests).toEqual([]);

  const squid = await startSquid(Number(stoppedSquid.url.port));
  onTestFinished(squid.stop);
  expect(await delivery.waitForAttempt()).toMatchObject({ status: 'SUCCESS', attempts: 1 });
  expect(receiver.requests[0].headers).toMatchObject({
    host: `${hostname}:${receiver.port}`,
    authorization: `Basic ${Buffer.from('usér:p@ss').toString('base64')}`,
  });

  for (const [url, code] of [
    [`https://${hostname}:${await findFreePort()}`, 'connection'],
    [`https://${dns.addHost(['127.0.0.2'])}`, 'blocked_address'],
    [`https://${dns.addHost('SERVFAIL')}`, 'dns'],
  ]) {
    const publishedAt = Date.now();
    const failedDelivery = await (await deliverTo(url)).waitForAttempt();
    expect(failedDelivery).toMatchObject({
      status: 'RETRYING',
      attempt_log: [{ response_code: null, error: { code } }],
    });
    // The default first retry delay is one minute, with 20% jitter.
    expect(Date.parse(failedDelivery.next_retry_at)).toBeGreaterThanOrEqual(publishedAt + 48_000);
    expect(Date.parse(failedDelivery.next_retry_at)).toBeLessThanOrEqual(Date.now() + 72_000);
  }
  expect(payhook.output()).not.toContain(squid.url.password);
});
