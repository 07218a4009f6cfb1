import { expect, test } from 'vitest';
import { applyAssignment } from '../../../src/cli/sample-data.ts';

const DATA = { metadata: { cart: 'old' }, items: [{ sku: 'a' }] };

test.each([
  ['metadata[cart]=new', { metadata: { cart: 'new' } }],
  ['metadata["cart"]=new', { metadata: { cart: 'new' } }],
  ['metadata.cart=a=[b]', { metadata: { cart: 'a=[b]' } }],
  ['metadata[a.b]:=3', { metadata: { cart: 'old', 'a.b': 3 } }],
  ['metadata[0]=x', { metadata: { cart: 'old', 0: 'x' } }],
  ['shipping[address][city]=Bern', { shipping: { address: { city: 'Bern' } } }],
  ['items[0].sku=b', { items: [{ sku: 'b' }] }],
  ['items.0.sku=b', { items: [{ sku: 'b' }] }],
  ['items[1][sku]=b', { items: [{ sku: 'a' }, { sku: 'b' }] }],
  ['tags[0]=x', { tags: ['x'] }],
])('--set %s sets the nested field', (assignment, expectedFields) => {
  expect(JSON.parse(applyAssignment(JSON.stringify(DATA), assignment))).toEqual({ ...DATA, ...expectedFields });
});

test.each([
  ['metadata[cart=new', 'expected a form'],
  ['items[]=x', 'expected a form'],
  ['a..b=x', 'expected a form'],
  ['amount', 'expected a form'],
  ['items[5]=x', 'from 0 to 1'],
  ['items.sku=x', 'from 0 to 1'],
  ['metadata.cart.id=x', 'metadata.cart has the type string'],
  ['amount:=ten', 'not valid JSON'],
])('--set %s is rejected', (assignment, expectedMessage) => {
  expect(() => applyAssignment(JSON.stringify(DATA), assignment)).toThrow(expectedMessage);
});
