import ipaddr from 'ipaddr.js';
import type { Mode } from '../domain/enums.ts';

type Address = ipaddr.IPv4 | ipaddr.IPv6;
export type Network = [baseAddress: Address, prefixLength: number];

/** Returns whether Payhook may connect to the IP address `address`. */
export type AddressGuard = (address: string) => boolean;

const parseNetworks = (...cidrs: string[]): Network[] => cidrs.map((cidr) => ipaddr.parseCIDR(cidr));

const TEST_MODE_RANGES = ['loopback', 'private', 'uniqueLocal', 'carrierGradeNat'];
const GLOBAL_UNICAST = parseNetworks('2000::/3');
/** IPv4-mapped and NAT64 addresses: each is equivalent to the IPv4 address in its last 32 bits. */
const IPV4_EQUIVALENT_NETWORKS = parseNetworks('::ffff:0:0/96', '64:ff9b::/96');
/** IPv4-compatible, IPv4-translated and local-use NAT64 addresses: some networks route these to IPv4 too. */
const IPV4_EMBEDDING_NETWORKS = parseNetworks('::/96', '::ffff:0:0:0/96', '64:ff9b:1::/48');

/** Cloud metadata services, which return the host's credentials. No mode or setting allows these addresses. */
const METADATA_NETWORKS = parseNetworks(
  '169.254.0.0/16', // Link-local: most clouds
  'fe80::/10',
  'fd00:ec2::/32', // AWS
  '168.63.129.16/32', // Azure
  'fd20:ce::254/128', // Google Cloud
  '100.100.100.200/32', // Alibaba Cloud
  'fd00:100::100:200/128',
  '192.0.0.192/32', // Oracle Cloud
  'fd00:c1::a9fe:a9fe/128',
  'fd00:a9fe:a9fe::1/128', // Akamai
  'fd00:42::42/128', // Scaleway
);

const isInNetworks = (address: Address, networks: Network[]): boolean =>
  networks.some(([baseAddress, bits]) => baseAddress.kind() === address.kind() && address.match(baseAddress, bits));

const extractIpv4 = (address: Address, byteOffset: number): Address =>
  new ipaddr.IPv4(address.toByteArray().slice(byteOffset, byteOffset + 4));

/** Parses `text`. A mapped, NAT64 or 6to4 address is converted to the IPv4 address that it is routed to. */
function parseAddress(text: string): Address {
  const address = ipaddr.parse(text);
  if (isInNetworks(address, IPV4_EQUIVALENT_NETWORKS)) return extractIpv4(address, 12);
  return address.range() === '6to4' ? extractIpv4(address, 2) : address;
}

const isMetadataAddress = (address: Address): boolean =>
  isInNetworks(isInNetworks(address, IPV4_EMBEDDING_NETWORKS) ? extractIpv4(address, 12) : address, METADATA_NETWORKS);

const isPublicAddress = (address: Address): boolean =>
  address.range() === 'unicast' && (address.kind() === 'ipv4' || isInNetworks(address, GLOBAL_UNICAST));

/** Allows public addresses and `allowedNetworks`, and in test mode also loopback and private addresses. */
export function createAddressGuard(mode: Mode, allowedNetworks: Network[]): AddressGuard {
  return (text) => {
    const address = parseAddress(text);
    if (isMetadataAddress(address)) return false;
    if (mode === 'test' && TEST_MODE_RANGES.includes(address.range())) return true;
    return isPublicAddress(address) || isInNetworks(address, allowedNetworks);
  };
}
