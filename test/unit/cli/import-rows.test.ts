import { describe, expect, test } from 'vitest';
import { parseRows } from '../../../src/cli/import/rows.ts';
import { parseTable } from '../../../src/cli/import/table.ts';

const HEADER = 'merchant_id,merchant_name,api_key,url,secret,events,enabled';
const HOOK_URL = 'https://shop.example/hooks';

const parseLines = (...lines) => parseRows(parseTable(lines.join('\n'), {}).rows);

describe('an invalid row is reported with its number and cause, without quoting a secret', () => {
  const VALID_ROW = `b,Beta,canary-key,${HOOK_URL},canary,,`;

  test.each([
    ['1.23457E+11,,,,,,', 'scientific notation'],
    ['12345678901234500,,,,,,', '15 digits'],
    ['1-Mar,,,,,,', 'date'],
    ['a,,"123,456,789",,,,', 'formatted'],
    ['a,,canary****1c77,,,,', 'masked'],
    [`a,,,${HOOK_URL},#NAME?,,`, 'error value'],
    [`a,,,${HOOK_URL},'+canary,,`, 'prefixed with a character'],
    [`a,,,${HOOK_URL},canary\u200bx,,`, 'invisible'],
    [`a,,,${HOOK_URL},canary\ufffdx,,`, 'U+FFFD'],
    [`a,,,${HOOK_URL},NULL,,`, 'no secret'],
    [`a,,,canary,${HOOK_URL},,`, 'url must be'],
    [`a,,,${HOOK_URL},secret,{},`, 'empty list'],
    [`a,,,${HOOK_URL},secret,,maybe`, 'yes or no'],
    ['a,Acme, Ltd,canary-key,,,,yes', '8 cells, but the header has 7'],
    [`a,,,${HOOK_URL},canary,*,,`, '8 cells, but the header has 7'],
    [`a,,,${HOOK_URL},canary`, '5 cells, but the header has 7'],
    [`a,,,${HOOK_URL},canary ,,`, 'whitespace'],
    [`a,,,${HOOK_URL},\tcanary,,`, 'whitespace'],
    [`a,,,${HOOK_URL},"canary ",,`, 'whitespace'],
    [`a,,,${HOOK_URL},canary\u00a0,,`, 'whitespace'],
    [`a,,,${HOOK_URL},"canary\n",,`, 'whitespace'],
    [`a,,,${HOOK_URL},"can\nary",,`, 'line break'],
    [',Acme,canary-key,,,,', 'merchant_id is empty'],
    ['canary=,,,,,,', 'merchant_id must be'],
    ['b,Gamma,,,,,', 'Row 3 has a different name'],
    ['B,,,,,,', 'different letter case'],
    ['c,,canary-key,,,,', 'to another merchant'],
    [`b,,,${HOOK_URL},canary-2,,`, 'different secret'],
    [`b,,,${HOOK_URL.replace('//', '//user:canary@')},canary,,`, 'different secret or settings'],
    ['d,,canary key,,,,', 'api_key must be 8 to 512'],
    [`d,${'n'.repeat(201)},,,,,`, 'name must be at most 200'],
    [`d,,,${HOOK_URL},${'canary'.repeat(200)},,`, 'secret must be at most 1024'],
  ])('case %#: %j', (line, expectedMessage) => {
    const [validRow, invalidRow] = parseLines(HEADER, '', VALID_ROW, line);
    expect(validRow.error).toBeUndefined();
    expect(invalidRow).toMatchObject({ rowNumber: 4, error: expect.stringContaining(expectedMessage) });
    expect(JSON.stringify(invalidRow)).not.toContain('canary');
  });
});

test('a value in a column with no heading is an error', () => {
  expect(parseLines('merchant_id,,name', 'a,x,Acme')[0].error).toContain('no heading');
});

describe('stray quotes that merge rows are reported', () => {
  const buildRow = (id, note, name = 'Shop') => `${id},${name},${HOOK_URL},canary-${id},${note}`;

  test.each([
    ['a description', 'description', [buildRow('a', '"5 inch'), buildRow('b', ''), buildRow('c', '7 inch"')]],
    ['an ignored column', 'Notes', [buildRow('a', '"5 inch'), buildRow('b', '7 inch"')]],
    ['a name', 'description', [buildRow('a', '', '"Shop'), buildRow('b', '', 'Shop"')]],
    ['a short row', 'description', [buildRow('a', '"5 inch'), `b,,${HOOK_URL},canary"`]],
    ['a row without a URL', 'description', [buildRow('a', '"5 inch'), 'b,canary,,,7 inch"']],
  ])('in %s', (_, lastHeading, lines) => {
    const rows = parseLines(`merchant_id,name,url,secret,${lastHeading}`, ...lines, buildRow('z', ''));
    expect(rows[0]).toEqual({ rowNumber: 2, error: expect.stringContaining('stray quotation marks') });
    expect(rows.at(-1).entry.merchantId).toBe('z');
  });

  test('before a quoted cell, as an error for the entire file', () => {
    const lines = ['merchant_id,name,url,secret,description', buildRow('a', '"5 inch'), buildRow('b', '"text"')];
    expect(() => parseLines(...lines)).toThrow('Row 2 has a misplaced or unclosed quotation mark');
  });

  test('but a multi-line description is accepted', () => {
    const description = 'Orders, refunds\nSee https://wiki.example';
    const [row] = parseLines('merchant_id,name,url,secret,description', buildRow('a', `"${description}"`));
    expect(row.entry.endpoint.description).toBe(description);
  });
});

test('a file that ends inside its last secret is reported, unless a line break follows', () => {
  const lines = ['merchant_id,url,secret', `a,${HOOK_URL},12345678`, `b,${HOOK_URL},23456789`, `c,${HOOK_URL},3456`];
  expect(parseLines(...lines).at(-1).error).toContain('appears truncated');
  expect(parseLines(...lines, '').at(-1).error).toBeUndefined();
});

test.each([
  ['a space after each delimiter', 'merchant_id, url, secret', `a, ${HOOK_URL}, s3cret`],
  ['spaces in the data rows only', 'merchant_id,url,secret', `a , ${HOOK_URL} , s3cret `],
  ['aligned columns', 'merchant_id | secret  | url', `a           | s3cret  | ${HOOK_URL}`],
  ['tabs as delimiters', 'merchant_id\tsecret\tname\turl', `a\ts3cret\t\t${HOOK_URL}`],
  ['spaces outside the quotes', 'merchant_id,url,secret', `a,${HOOK_URL}, "s3cret" `],
])('%s is layout, not part of the secret', (_, header, line) => {
  expect(parseLines(header, line)[0].entry.endpoint.secret).toBe('s3cret');
});

test.each([
  ['MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw', true],
  [`${'Ab1+/'.repeat(8)}Ab0=`, true],
  ['whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw', false],
  ['9c41d0e7'.repeat(8), false],
  ['password', false],
])('the secret %s gets the base64 warning: %s', (secret, expectsWarning) => {
  const [{ entry, warning = '' }] = parseLines(HEADER, `a,,,${HOOK_URL},${secret},,`);
  expect([entry.endpoint.secret, warning.includes('Standard Webhooks')]).toEqual([secret, expectsWarning]);
});
