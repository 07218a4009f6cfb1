import { Resolver } from 'node:dns/promises';
import { existsSync, readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { classifyFailure, DNS_NEGATIVE_RESPONSE_CODES } from '../domain/failure-classification.ts';
import { getLiteralAddresses, normalizeHostname } from '../domain/hostname.ts';
import { rejectOnAbort } from './deadline.ts';
import { getErrorCode, InfrastructureError, TransportError } from './errors.ts';
import { createHealthProbe } from './health-probe.ts';

export interface HostResolver {
  /** Returns the addresses of `hostname`, IPv4 first. Rejects with `TransportError` or `InfrastructureError`. */
  resolveHost(hostname: string, signal: AbortSignal): Promise<string[]>;
  cancelQueries(): void;
}

const HOSTS_FILE = '/etc/hosts';
/** How long to wait for one address family after the other has resolved. Many hosts have no IPv6 route. */
const FAMILY_TIMEOUT_MS = { ipv4: 2000, ipv6: 50 };

function readHostsFile(): Map<string, string[]> {
  const addressesByName = new Map<string, string[]>();
  for (const line of existsSync(HOSTS_FILE) ? readFileSync(HOSTS_FILE, 'utf8').split('\n') : []) {
    const [address = '', ...names] = line.replace(/#.*/, '').trim().toLowerCase().split(/\s+/);
    if (isIP(address)) for (const name of names) addressesByName.getOrInsert(name, []).push(address);
  }
  return addressesByName;
}

const waitForAddresses = (query: Promise<string[]>, timeoutMs: number): Promise<string[]> =>
  Promise.race([query.catch(() => []), sleep(timeoutMs, [], { ref: false })]);

async function queryAddresses(resolver: Resolver, hostname: string): Promise<string[]> {
  const [ipv4Query, ipv6Query] = [resolver.resolve4(hostname), resolver.resolve6(hostname)];
  await Promise.any([ipv4Query, ipv6Query]).catch(({ errors }: AggregateError) => Promise.reject(errors[0]));
  const addressesByFamily = await Promise.all([
    waitForAddresses(ipv4Query, FAMILY_TIMEOUT_MS.ipv4),
    waitForAddresses(ipv6Query, FAMILY_TIMEOUT_MS.ipv6),
  ]);
  return addressesByFamily.flat();
}

function ignoreNegativeResponse(error: unknown): void {
  if (!DNS_NEGATIVE_RESPONSE_CODES.includes(getErrorCode(error))) throw error;
}

function createDnsError(code: string): TransportError {
  if (code === 'ETIMEOUT') {
    return new TransportError('timeout', 'The DNS lookup timed out. Check the name servers of the host.');
  }
  const problem = DNS_NEGATIVE_RESPONSE_CODES.includes(code) ? 'has no address' : `could not be resolved (${code})`;
  return new TransportError('dns', `The host name ${problem}. Check its spelling and its DNS records.`);
}

/**
 * Creates a resolver that queries `servers`, or the system's if it is empty, through c-ares. `dns.lookup` uses a small
 * shared thread pool, where one merchant's unresponsive name server would delay all other merchants.
 */
export function createHostResolver(servers: string[]): HostResolver {
  const hostsFileEntries = readHostsFile();
  // After a few fast responses c-ares lowers its timeout to 250 ms, so six tries are needed to span an attempt.
  const resolver = new Resolver({ timeout: 2000, tries: 6 });
  if (servers.length > 0) resolver.setServers(servers);

  let lastResolvedHostname: string | undefined;
  const scheduleProbe = createHealthProbe(() => {
    // A resolver that serves only internal zones rejects the query for the root zone.
    const queries = [
      resolver.resolveNs('.'),
      ...(lastResolvedHostname ? [resolver.resolve4(lastResolvedHostname)] : []),
    ];
    return Promise.any(queries.map((query) => query.catch(ignoreNegativeResponse)));
  });

  async function resolveHost(hostname: string, signal: AbortSignal): Promise<string[]> {
    const staticAddresses = getLiteralAddresses(hostname) ?? hostsFileEntries.get(normalizeHostname(hostname));
    if (staticAddresses) return staticAddresses;

    using probe = scheduleProbe();
    try {
      const addresses = await rejectOnAbort(queryAddresses(resolver, hostname), signal);
      lastResolvedHostname = hostname;
      return addresses;
    } catch (error) {
      const code = signal.aborted ? 'ETIMEOUT' : getErrorCode(error);
      const isResolverResponsive = DNS_NEGATIVE_RESPONSE_CODES.includes(code) || (await probe.isResponsive());
      if (classifyFailure({ source: 'dns', code, isResolverResponsive }) === 'receiver') throw createDnsError(code);
      throw new InfrastructureError(`The DNS resolver is unavailable (${code}).`);
    }
  }

  return { resolveHost, cancelQueries: () => resolver.cancel() };
}
