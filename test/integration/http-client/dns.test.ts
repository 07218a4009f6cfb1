import { describe, expect } from 'vitest';
import { respondWith } from '../../support/deliveries.ts';
import { startDnsServer } from '../../support/network/dns-server.ts';
import { waitUntil } from '../../support/processes.ts';
import {
  ALLOWED_ADDRESS,
  BLOCKED_ADDRESS,
  matchInfrastructureError,
  matchStatus,
  matchTransportError,
  test,
  UNUSED_ADDRESS,
} from './fixtures.ts';

const matchResolverError = (code) => matchInfrastructureError(`The DNS resolver is unavailable (${code}).`);

describe.concurrent('DNS', () => {
  test.for([
    ['NXDOMAIN', 'has no address'],
    [[], 'has no address'],
    ['SERVFAIL', 'could not be resolved (ESERVFAIL)'],
    ['REFUSED', 'could not be resolved (EREFUSED)'],
  ])('%j for one name is a failure of the receiver', async ([behaviour, text], { client, dns }) => {
    expect(await client.post(`https://${dns.addHost(behaviour)}`)).toMatchObject(matchTransportError('dns', text));
  });

  test('REFUSED for one name is a failure of the receiver if the resolver serves only its own zones', async ({
    client,
    dns,
    receiver,
  }) => {
    dns.defaultBehaviour = 'REFUSED';
    await client.post(receiver.url);

    expect(await client.post('https://other.test')).toMatchObject(matchTransportError('dns', 'EREFUSED'));
  });

  test('queries without a response for some names time out, and delay no other name', async ({
    createClient,
    dns,
    receiver,
  }) => {
    const client = createClient({ timeoutMs: 1500 });
    const hostnames = Array.from({ length: 8 }, () => dns.addHost('silent'));
    const stalledResults = Promise.all(hostnames.map((hostname) => client.post(`https://${hostname}`)));
    await waitUntil('all queries', () => hostnames.every((hostname) => dns.queriedNames.has(hostname)));

    expect(await Promise.race([client.post(receiver.url), stalledResults])).toMatchObject(matchStatus(200));
    for (const result of await stalledResults) {
      expect(result).toMatchObject(matchTransportError('timeout', 'DNS lookup timed out'));
      expect(result.timeMs).toBeGreaterThan(1400);
    }
  });

  test.for([
    ['REFUSED', 'EREFUSED'],
    ['SERVFAIL', 'ESERVFAIL'],
    ['silent', 'ETIMEOUT'],
  ])('%s for every name is an infrastructure error', async ([behaviour, code], { createClient, dns, receiver }) => {
    const client = createClient({ timeoutMs: 1000 });
    receiver.respond(respondWith(200, { Connection: 'close' }));
    await client.post(receiver.url);
    dns.records.clear();
    dns.defaultBehaviour = behaviour;

    await expect(client.post(receiver.url)).rejects.toMatchObject(matchResolverError(code));
  });

  test('an outage that ends just before the deadline is an infrastructure error', async ({ createClient, dns }) => {
    dns.defaultBehaviour = 'silent';
    const result = createClient({ timeoutMs: 1000 })
      .post('https://shop.test')
      .catch((error) => error);
    await waitUntil('the probe', () => dns.queriedNames.has(''));
    dns.defaultBehaviour = [ALLOWED_ADDRESS];

    expect(await result).toMatchObject(matchResolverError('ETIMEOUT'));
  });

  test('a resolver that is not running is an infrastructure error', async ({ createClient }) => {
    const stoppedServer = await startDnsServer();
    stoppedServer.close();
    const client = createClient({ dnsServers: [stoppedServer.address], timeoutMs: 1000 });

    await expect(client.post('https://shop.test')).rejects.toMatchObject({ name: 'InfrastructureError' });
  });
});

describe.concurrent('the address guard', () => {
  test.for([BLOCKED_ADDRESS, UNUSED_ADDRESS])(
    'lets a name connect whose first address is %s',
    async (address, { client, dns, receiver }) => {
      dns.records.set(receiver.hostname, [address, ALLOWED_ADDRESS]);

      expect(await client.post(receiver.url)).toMatchObject(matchStatus(200));
    },
  );

  test('rejects a name at the first connection after its address became private', async ({ client, dns, receiver }) => {
    receiver.respond(respondWith(200, { Connection: 'close' }));
    expect(await client.post(receiver.url)).toMatchObject(matchStatus(200));
    dns.records.set(receiver.hostname, [BLOCKED_ADDRESS]);

    expect(await client.post(receiver.url)).toMatchObject(matchTransportError('blocked_address', 'no public address'));
  });
});
