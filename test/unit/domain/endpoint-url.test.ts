import ipaddr from 'ipaddr.js';
import { expect, test } from 'vitest';
import { parseEndpointUrl } from '../../../src/domain/endpoint-url.ts';
import { createAddressGuard } from '../../../src/http-client/address-guard.ts';

const parseUrl = (text, mode = 'live', networks = []) =>
  parseEndpointUrl(text, mode, createAddressGuard(mode, networks));

const matchUrlError = (code, text) =>
  expect.objectContaining({ code, param: 'url', message: expect.stringContaining(text) });

test.for([
  'https://books:2024/tea@host/',
  'https://books:2024?tea@shop.example/',
  'https://books:2024?tea=1@shop.example/',
  'https://books:2024#tea@shop.example/',
  'https://books:2024\\tea@shop.example/',
  'https://books:/tea@shop.example/',
  'https://books:green/tea@shop.example/',
  'https://books/tea:2024@shop.example/',
  'https://books:p@ss/tea@shop.example/',
  'https://books:p@s.s/tea@shop.example/',
  'https://books.shop:2024/tea@shop.example/',
])('%s is rejected for an unescaped password, which the error does not quote', (text) => {
  expect(() => parseUrl(text)).toThrow(matchUrlError('invalid_url', 'password as %2F'));
  expect(() => parseUrl(text)).not.toThrow(/books|2024|tea/);
});

test('an escaped password is decoded and separated from the URL', () => {
  expect(parseUrl('https://books:2024%2Ftea@shop.example/hook#part')).toEqual({
    url: 'https://shop.example/hook',
    basicAuth: `Basic ${btoa('books:2024/tea')}`,
  });
});

test.for([
  'https://shop.example/hooks/ops@shop.example',
  'https://shop.example:8443/@shop/hooks',
  'https://shop.example:8443/hooks?a=1&email=ops@shop.example',
  'https://shop.example:8443/hooks/ops%40shop.example',
  'https://shop.example/forward?to=https://other.example/',
  'https://shop.example/https://other.example/',
  'http://localhost:3000/hook@v2',
  'http://[::1]:3000/hook@v2',
  'http://receiver:3000/hooks',
  'https://my_shop.example./',
  'https://https.example/',
  `https://${'a'.repeat(63)}.example/`,
])('%s is accepted unchanged', (text) => {
  expect(parseUrl(text, 'test').url).toBe(text);
});

test('an internationalized host name is converted to Punycode', () => {
  expect(parseUrl('https://bücher.example/').url).toBe('https://xn--bcher-kva.example/');
});

test.for([
  'https://https://shop.example/hook',
  'https://http://shop.example/hook',
  'HTTPS://HTTPS//shop.example/hook',
  'https://https:/shop.example/hook',
  'https://shop.examplehttps://shop.example/hook',
])('%s is rejected for its second scheme', (text) => {
  expect(() => parseUrl(text)).toThrow(matchUrlError('invalid_url', 'only one scheme'));
});

test.for([
  'shop..example',
  '.shop.example',
  'shop.example..',
  '.',
  '*.shop.example',
  'shop,example',
  '{host}',
  '$HOST',
  'shop.example"',
  `${'a'.repeat(64)}.example`,
  `${'a.'.repeat(124)}example`,
])('the host %s is rejected', (host) => {
  expect(() => parseUrl(`https://${host}/hook`)).toThrow(matchUrlError('invalid_url', 'DNS name'));
});

test.for(['localhost', 'LOCALHOST.', 'shop.localhost'])('%s is loopback without a DNS lookup', (host) => {
  expect(() => parseUrl(`https://${host}/`)).toThrow(
    matchUrlError('blocked_address', 'must point to a public address'),
  );
  expect(parseUrl(`https://${host}/`, 'test').url).toBe(`https://${host.toLowerCase()}/`);
});

test.for([
  '127.0.0.2',
  '2130706434',
  '0177.0.0.02',
  '0x7f000002',
  '127.2',
  '①②⑦.0.0.2.',
  '[::1]',
  '[::ffff:127.0.0.2]',
  '[64:ff9b::7f00:2]',
  '[2002:7f00:2::]',
])('the loopback address %s is rejected when only 127.0.0.1 is allowed', (host) => {
  const networks = [ipaddr.parseCIDR('127.0.0.1/32')];

  expect(() => parseUrl(`https://${host}/hooks`, 'live', networks)).toThrow(matchUrlError('blocked_address', 'public'));
});
