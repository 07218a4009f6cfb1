import ipaddr from 'ipaddr.js';
import { expect, test } from 'vitest';
import { createAddressGuard } from '../../../src/http-client/address-guard.ts';

const createGuard = (mode, ...cidrs) =>
  createAddressGuard(
    mode,
    cidrs.map((cidr) => ipaddr.parseCIDR(cidr)),
  );

/** Returns an IPv4 address with its mapped, NAT64 and 6to4 forms. */
function listEquivalentAddresses(address) {
  const [high, low] = Buffer.from(address.split('.').map(Number)).toString('hex').match(/..../g);
  return [address, `::ffff:${address}`, `64:ff9b::${high}:${low}`, `2002:${high}:${low}::1`];
}

const PUBLIC = [
  ...['11.0.0.1', '172.32.0.1', '100.128.0.1', '168.63.129.17'].flatMap(listEquivalentAddresses),
  '2a00::1',
];
const PRIVATE = [
  ...['127.0.0.1', '127.255.255.254', '10.0.0.1', '172.31.255.255', '192.168.1.1', '100.64.0.1'].flatMap(
    listEquivalentAddresses,
  ),
  ...['::1', 'fc00::1', 'fd12::1'],
];
const METADATA = [
  ...['169.254.1.1', '169.254.169.254', '168.63.129.16', '100.100.100.200', '192.0.0.192'].flatMap(
    listEquivalentAddresses,
  ),
  ...['fe80::1', 'fe80::1%eth0', 'fd00:ec2::254', 'FD00:EC2:0:0:0:0:0:254', 'fd00:ec2::23', 'fd20:ce::254'],
  ...['fd00:c1::a9fe:a9fe', 'fd00:a9fe:a9fe::1', 'fd00:42::42', 'fd00:100::100:200'],
  ...['::a9fe:a9fe', '::ffff:0:a9fe:a9fe', '64:ff9b:1::a9fe:a9fe'],
];
const UNROUTABLE = [
  ...['0.0.0.0', '0.1.2.3', '192.0.0.1', '198.18.0.1', '224.0.0.1', '240.0.0.1', '255.255.255.255'].flatMap(
    listEquivalentAddresses,
  ),
  ...['::', '::7f00:1', '::ffff:0:7f00:1', '64:ff9b:1::7f00:1', '2001::1', '2001:db8::1', 'fec0::1', 'ff02::1'],
];
const ALL_ADDRESSES = [...PUBLIC, ...PRIVATE, ...METADATA, ...UNROUTABLE];

test('live mode allows only public addresses, in any notation', () => {
  expect(ALL_ADDRESSES.filter(createGuard('live'))).toEqual(PUBLIC);
});

test('test mode also allows loopback and private ranges', () => {
  expect(ALL_ADDRESSES.filter(createGuard('test'))).toEqual([...PUBLIC, ...PRIVATE]);
});

test('an allowed network adds its own addresses and no others', () => {
  const expected = [...PUBLIC, ...listEquivalentAddresses('10.0.0.1'), 'fd12::1'];

  expect(ALL_ADDRESSES.filter(createGuard('live', '10.0.0.0/24', 'fd12::/16'))).toEqual(expected);
});

test.for(['live', 'test'])('no allowed network overrides a link-local or metadata address in %s mode', (mode) => {
  expect(METADATA.filter(createGuard(mode, '0.0.0.0/0', '::/0', '169.254.0.0/16', 'fe80::/10'))).toEqual([]);
});
