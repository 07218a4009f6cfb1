import { createHmac, randomUUID } from 'node:crypto';
import { describe, expect } from 'vitest';
import { verify } from '../../../src/signing/index.ts';
import { expectSuccess } from '../../support/api.ts';
import { createConnectedCli, writeTempFile } from '../../support/cli.ts';
import { test } from '../../support/in-process.ts';

const HEADER = 'merchant_id,merchant_name,api_key,url,secret,events,enabled';
// No event is published for an endpoint at this URL.
const HOOK_URL = 'https://shop.example/hooks';

const generateId = () => `m-${randomUUID()}`;
const buildCsv = (...rows) => [HEADER, ...rows].join('\n');

async function runImport(payhook, content, ...flags) {
  const { code, stdout, stderr } = await createConnectedCli(payhook).run(
    'import',
    writeTempFile(content),
    '--json',
    ...flags,
  );
  return { code, output: stdout + stderr, ...JSON.parse(stdout || stderr) };
}

/** Returns the merchant's endpoints, oldest first. */
const listEndpoints = async (payhook, merchantId) =>
  (await payhook.operator.asMerchant(merchantId).get('/v1/webhook_endpoints')).body.data.toReversed();

test('imported keys and secrets work, and the import sends nothing', async ({ payhook, receiver }) => {
  const id = generateId();
  const url = receiver.url.replace('//', '//user:canary@');
  const path = writeTempFile(
    buildCsv(
      `${id},Acme,canary-key-${id},${url}?token=canary,canary-secret,payment.*,yes`,
      `${id},,canary-other-${id},${receiver.url}/2,canary-2,"[""payment.paid"", ""Payment.Failed""]",FALSE`,
    ),
  );

  const { code, stdout, stderr } = await createConnectedCli(payhook).run('import', path);

  expect(code).toBe(0);
  expect(stdout).toContain('Created 1 merchant, 2 keys and 2 endpoints; 0 of 2 rows failed.');
  expect(stdout + stderr).not.toContain('canary');
  for (const key of [`canary-key-${id}`, `canary-other-${id}`]) {
    expect((await payhook.operator.withKey(key).get('/v1/me')).body.merchant).toMatchObject({ id, name: 'Acme' });
  }
  expect(await listEndpoints(payhook, id)).toMatchObject([
    { events: ['payment.*'], enabled: true, basic_auth: true },
    { events: ['payment.paid', 'payment.failed'], enabled: false },
  ]);
  expect((await payhook.operator.asMerchant(id).get('/v1/events')).body.data).toEqual([]);

  await payhook.operator.post('/v1/events', { merchant_id: id, type: 'payment.paid', data: {} });
  const { body, headers } = await receiver.waitForRequest();
  expect(verify({ body, headers, secret: 'canary-secret' }).type).toBe('payment.paid');
});

test('a dry run predicts the import, and a second import adds only what is missing', async ({ payhook }) => {
  const id = generateId();
  const row = `${id},Acme,key-${id},HTTPS://u:p@Shop.example:443/hooks#x,secret,,`;
  const csv = buildCsv(row, row, `${id},,,${HOOK_URL}/2,secret,payment.payed,`);

  const dryRun = await runImport(payhook, csv, '--dry-run');
  expect((await payhook.operator.get(`/v1/merchants/${id}`)).status).toBe(404);
  const firstImport = await runImport(payhook, csv);
  const secondImport = await runImport(payhook, csv.replace('payed', 'paid'));

  expect(firstImport).toMatchObject({ code: 1, rows: dryRun.rows, created: { merchants: 1, keys: 1, endpoints: 1 } });
  expect(firstImport.rows[2]).toMatchObject({ row: 4, error: expect.stringContaining('did you mean "payment.paid"') });
  expect(secondImport).toMatchObject({ code: 0, created: { merchants: 0, keys: 0, endpoints: 1 } });
  expect(await listEndpoints(payhook, id)).toHaveLength(2);
});

test('an import changes neither another owner’s resources nor an existing endpoint', async ({ payhook, merchant }) => {
  await merchant.addEndpoint(HOOK_URL, { secret: 'secret', enabled: false });
  const otherMerchant = await payhook.createMerchant({ name: 'Other shop' });
  const csv = buildCsv(
    `${otherMerchant.id},Acme,key-${generateId()},,,,`,
    `${generateId()},Acme,${merchant.key},,,,`,
    `${generateId()},Acme,${payhook.operatorKey},,,,`,
    `operator,,,${HOOK_URL},secret,,`,
    `${merchant.id},,,${HOOK_URL},secret,,yes`,
  );

  const { rows, created } = await runImport(payhook, csv);

  expect(created).toEqual({ merchants: 0, keys: 0, endpoints: 0 });
  const expectedMessages = ['Other shop', 'another merchant', 'the operator', 'reserved', 'other values for enabled'];
  expect(rows.map(({ error, warning }) => error ?? warning)).toEqual(
    expectedMessages.map((message) => expect.stringContaining(message)),
  );
  expect(await listEndpoints(payhook, merchant.id)).toMatchObject([{ enabled: false }]);
  expect((await createConnectedCli(payhook, merchant.key).run('import', writeTempFile(csv))).code).toBe(4);
});

test('interleaved rows of several merchants are all imported, and reported in order', async ({ payhook }) => {
  const ids = Array.from({ length: 5 }, generateId);
  const lines = Array.from(
    { length: 30 },
    (_, index) => `${ids[index % 5]},,key-${generateId()},${HOOK_URL}/${index},secret,,`,
  );

  const { rows, created } = await runImport(payhook, buildCsv(...lines));

  expect(created).toEqual({ merchants: 5, keys: 30, endpoints: 30 });
  expect(rows.map(({ row }) => row)).toEqual(lines.map((_, index) => index + 2));
  expect(await listEndpoints(payhook, ids[0])).toHaveLength(6);
});

test('an import waits for a rate-limited key, beyond its retry count', async ({
  payhook,
  merchant,
  receiver: proxy,
}) => {
  let rejectionsLeft = 4;
  proxy.respond(async ({ url, headers: { authorization }, response }) => {
    if (authorization.endsWith(merchant.key) && rejectionsLeft-- > 0) {
      const body = JSON.stringify({ error: { code: 'rate_limited', message: 'Rate limit exceeded.', param: null } });
      response.writeHead(429, { 'Retry-After': '0.02' }).end(body);
    } else {
      const upstream = await fetch(payhook.url + url, { headers: { authorization } });
      response.writeHead(upstream.status).end(await upstream.text());
    }
  });
  const proxiedServer = { ...payhook, url: new URL(proxy.url).origin };

  const result = await runImport(proxiedServer, buildCsv(`${merchant.id},,${merchant.key},,,,`));

  expect(result).toMatchObject({ code: 0, rows: [{ key: 'exists' }] });
  expect(rejectionsLeft).toBeLessThan(0);
});

describe('a changed URL', () => {
  const buildRow = (merchant, path) => `${merchant.id},,,${HOOK_URL}/${path},secret,,`;

  test('is a conflict, and --update applies it to the existing endpoint', async ({ payhook, merchant }) => {
    const { id } = await merchant.addEndpoint(`${HOOK_URL}/old`, { events: ['payment.paid'], enabled: false });
    const csv = buildCsv(buildRow(merchant, 'new'), buildRow(merchant, 'new'));

    const conflict = await runImport(payhook, csv);
    const dryRun = await runImport(payhook, csv, '--update', '--dry-run');
    expect(conflict).toMatchObject({ code: 1, failed: 2 });
    expect(conflict.rows[0].error).toMatch(new RegExp(`^Conflict: .*${id}.*--update.*--add-endpoints`));
    expect(await listEndpoints(payhook, merchant.id)).toMatchObject([{ url: `${HOOK_URL}/old` }]);

    expect(await runImport(payhook, csv, '--update')).toMatchObject({
      code: 0,
      rows: dryRun.rows,
      updated: { endpoints: 1 },
    });
    // Empty cells overwrite nothing.
    expect(await listEndpoints(payhook, merchant.id)).toMatchObject([
      { id, url: `${HOOK_URL}/new`, events: ['payment.paid'], enabled: false },
    ]);
  });

  test('is not applied if the match is ambiguous, and --add-endpoints creates endpoints', async ({
    payhook,
    merchant,
  }) => {
    await merchant.addEndpoint(`${HOOK_URL}/old`);
    const csv = buildCsv(buildRow(merchant, 'a'), buildRow(merchant, 'b'));
    expect(await runImport(payhook, csv, '--update')).toMatchObject({ failed: 2, updated: { endpoints: 0 } });
    expect(await runImport(payhook, csv, '--add-endpoints')).toMatchObject({ code: 0, created: { endpoints: 2 } });
  });

  test.for([
    ['an invalid value', 'secret,,maybe'],
    ['missing cells', 'secr'],
  ])('is not assumed if the row of the old URL has %s', async ([, lastCells], { payhook, merchant }) => {
    await merchant.addEndpoint(`${HOOK_URL}/old`);
    const csv = buildCsv(`${merchant.id},,,${HOOK_URL}/old,${lastCells}`, buildRow(merchant, 'new'));
    expect(await runImport(payhook, csv, '--update')).toMatchObject({ failed: 2 });
    expect(await listEndpoints(payhook, merchant.id)).toMatchObject([{ url: `${HOOK_URL}/old` }]);
  });
});

test('--update applies changed events, state and credentials', async ({ payhook, merchant }) => {
  await merchant.addEndpoint(HOOK_URL);
  const csv = buildCsv(`${merchant.id},,,${HOOK_URL.replace('//', '//user:password@')},secret,payment.paid,no`);
  expect(await runImport(payhook, csv, '--update')).toMatchObject({ code: 0, updated: { endpoints: 1 } });
  expect(await listEndpoints(payhook, merchant.id)).toMatchObject([
    { events: ['payment.paid'], enabled: false, basic_auth: true },
  ]);
});

describe('changed credentials', () => {
  const buildFile = (merchant, url, secret) => buildCsv(`${merchant.id},,,${url},${secret},,`);
  const addPassword = (url, password) => url.replace('//', `//user:${password}@`);
  const hasSecret = async ({ operator }, { id }, secret) =>
    (await expectSuccess(operator.post(`/v1/webhook_endpoints/${id}/compare_credentials`, { secret }))).secret_matches;

  test.for([
    ['secret', 'canary-old', 'canary-new', 'a different secret.'],
    ['password', 'canary-new', 'canary-old', 'has different Basic auth credentials.'],
    ['secret and password', 'canary-new', 'canary-new', 'a different secret and different Basic auth'],
  ])(
    'a changed %s is a conflict, and --update applies it',
    async ([, password, secret, message], { payhook, merchant, receiver }) => {
      const endpoint = await merchant.addEndpoint(addPassword(receiver.url, 'canary-old'), { secret: 'canary-old' });
      const csv = buildFile(merchant, addPassword(receiver.url, password), secret);

      const dryRun = await runImport(payhook, csv, '--dry-run');
      const updateDryRun = await runImport(payhook, csv, '--update', '--dry-run');
      const conflict = await runImport(payhook, csv);
      expect(conflict).toMatchObject({ code: 1, rows: [{ error: expect.stringContaining(message) }] });
      expect(dryRun).toMatchObject({ code: 1, rows: conflict.rows });
      expect(await hasSecret(payhook, endpoint, 'canary-old')).toBe(true);

      const update = await runImport(payhook, csv, '--update');
      expect(update).toMatchObject({ code: 0, rows: updateDryRun.rows, updated: { endpoints: 1 } });
      expect(await runImport(payhook, csv)).toMatchObject({ code: 0, rows: [{ endpoint: 'exists' }] });
      expect(conflict.output + update.output + payhook.output()).not.toContain('canary');

      await merchant.publish();
      const { body, headers } = await receiver.waitForRequest();
      expect(headers.authorization).toBe(`Basic ${btoa(`user:${password}`)}`);
      // A receiver that reads only this header would fail during an overlap.
      expect(headers['x-pgw-signature']).toContain(
        createHmac('sha256', secret).update(`${headers['x-pgw-timestamp']}.${body}`).digest('hex'),
      );
    },
  );

  test('a URL without credentials retains the stored ones', async ({ payhook, merchant }) => {
    await merchant.addEndpoint(addPassword(HOOK_URL, 'password'), { secret: 'old' });
    expect(await runImport(payhook, buildFile(merchant, HOOK_URL, 'old'))).toMatchObject({ code: 0 });
    expect(await runImport(payhook, buildFile(merchant, HOOK_URL, 'new'), '--update')).toMatchObject({ code: 0 });
    expect(await listEndpoints(payhook, merchant.id)).toMatchObject([{ basic_auth: true }]);
  });

  test('--update applies a secret together with a URL, and replaces it again later', async ({ payhook, merchant }) => {
    const endpoint = await merchant.addEndpoint(`${HOOK_URL}/old`, { secret: 'first' });
    for (const secret of ['second', 'third']) {
      expect(await runImport(payhook, buildFile(merchant, HOOK_URL, secret), '--update')).toMatchObject({ code: 0 });
      expect(await hasSecret(payhook, endpoint, secret)).toBe(true);
    }
  });

  test.for([
    ['in its overlap', 'merchant', {}, 'canary-old', 'the previous secret'],
    ['in its overlap, to a third secret', 'operator', { secret: 'rotated' }, 'canary-new', 'a different one'],
    ['that revoked the secret', 'merchant', { overlap_seconds: 0, secret: 'rotated' }, 'canary-old', 'a different one'],
    ['that an operator generated', 'operator', { overlap_seconds: 0 }, 'canary-old', 'a different one'],
  ])('--update does not revert a rotation %s', async ([, role, body, fileSecret, message], { payhook, merchant }) => {
    const endpoint = await merchant.addEndpoint(HOOK_URL, { secret: 'canary-old' });
    const api = role === 'operator' ? payhook.operator.asMerchant(merchant.id) : merchant;
    const { secret } = await expectSuccess(api.post(`/v1/webhook_endpoints/${endpoint.id}/rotate_secret`, body));

    const { code, rows, output } = await runImport(payhook, buildFile(merchant, HOOK_URL, fileSecret), '--update');

    expect([code, rows[0].error]).toEqual([1, expect.stringMatching(`was rotated in Payhook .* has ${message}`)]);
    expect(output).not.toContain('canary');
    expect(await hasSecret(payhook, endpoint, secret)).toBe(true);
    expect(await runImport(payhook, buildFile(merchant, HOOK_URL, secret))).toMatchObject({ code: 0 });
  });

  test('rotate-secret reads one secret from --secret-file, and does not print it', async ({ payhook, merchant }) => {
    const endpoint = await merchant.addEndpoint(HOOK_URL);
    const cli = createConnectedCli(payhook);
    const args = ['endpoints', 'rotate-secret', endpoint.id, '--overlap', '0', '--secret-file'];

    for (const content of ['\n', 'one\ntwo']) expect((await cli.run(...args, writeTempFile(content))).code).toBe(2);
    expect(await cli.runJson(...args, writeTempFile('canary-file\r\n'))).not.toHaveProperty('secret');
    expect(await hasSecret(payhook, endpoint, 'canary-file')).toBe(true);

    const { child, result } = cli.start(...args, '-');
    child.stdin.end('canary-stdin\n');
    const { code, stdout, stderr } = await result;
    expect(code).toBe(0);
    expect(stdout + stderr).not.toContain('canary');
    expect(await hasSecret(payhook, endpoint, 'canary-stdin')).toBe(true);
  });
});

test.for([
  'https://https://shop.example/hooks',
  'https://shop.example:0/hooks',
  'https://shop..example/hooks',
  'https://user:canary/x@shop.example/',
  `${HOOK_URL}/${'é'.repeat(500)}`,
])('a dry run rejects invalid URL %# with the server’s message', async (url, { payhook, merchant }) => {
  const { body } = await merchant.post('/v1/webhook_endpoints', { url });
  const { code, rows } = await runImport(payhook, buildCsv(`${merchant.id},,,${url},secret,,`), '--dry-run');
  expect([code, rows[0].error]).toEqual([1, `${body.error.message}.`]);
});

const buildLines = (id, delimiter) =>
  [
    ['Merchant ID', ' Name ', 'Webhook URL', 'signingSecret', 'Notes'],
    [`="${id}"`, '"Café €, ""Zürich""; Ltd"', ` ${HOOK_URL} `, 'secret', ''],
  ].map((cells) => cells.join(delimiter));

test.for([
  ['UTF-8 with a BOM and CRLF', (id) => `\ufeff${buildLines(id, ',').join('\r\n')}\r\n,,,,\r\n`],
  ['semicolons below a title', (id) => ['sep=;', '"Export, January";;', '', ...buildLines(id, ';')].join('\n')],
  ['UTF-16 with tabs', (id) => Buffer.from(`\ufeff${buildLines(id, '\t').join('\r\n')}`, 'utf16le')],
  [
    'Windows-1252',
    (id) => Buffer.from(buildLines(id, ';').join('\r').replace('€', '\x80'), 'latin1'),
    '--encoding=cp1252',
  ],
])('a file saved as %s gives the same result', async ([, buildContent, ...flags], { payhook }) => {
  const id = generateId();
  const { code, output } = await runImport(payhook, buildContent(id), ...flags);
  expect(code, output).toBe(0);
  expect(output).toContain('Ignoring the column "Notes"');
  expect((await payhook.operator.get(`/v1/merchants/${id}`)).body.name).toBe('Café €, "Zürich"; Ltd');
  expect(await listEndpoints(payhook, id)).toMatchObject([{ url: HOOK_URL, events: ['*'], enabled: true }]);
});

test('valid UTF-8 that contains U+FFFD is imported', async ({ payhook }) => {
  const id = generateId();
  expect(await runImport(payhook, buildCsv(`${id},Caf\ufffd,,,,,`))).toMatchObject({ code: 0 });
  expect((await payhook.operator.get(`/v1/merchants/${id}`)).body.name).toBe('Caf\ufffd');
});

test('the report has row errors and warnings, and quotes no secret', async ({ payhook }) => {
  const csv = buildCsv(
    `a,,,${HOOK_URL},secret,whsec_canary,`,
    `b,,,${HOOK_URL},canary`,
    `c,,,${HOOK_URL},${'canary+/'.repeat(4)},,`,
  );
  const { code, rows, output } = await runImport(payhook, csv, '--dry-run');
  expect(code).toBe(1);
  expect(rows).toMatchObject([
    { row: 2, error: expect.stringContaining('not an event type') },
    { row: 3, error: expect.stringContaining('truncated') },
    { row: 4, endpoint: 'created', warning: expect.stringContaining('whsec_ prefix') },
  ]);
  expect(output).not.toContain('canary');
});

test('an unescaped password is not reported as a port', async ({ payhook }) => {
  const { code, output } = await runImport(
    payhook,
    buildCsv(`${generateId()},,,https://user:47110/x@shop.example/,s,,`),
  );
  expect(code).toBe(1);
  expect(output).not.toContain(':47110');
});

test('options map a column, ignore a column, and accept a value that appears corrupted', async ({ payhook }) => {
  const csv = `Account,Status,Event count,url,secret\n1234567890123450,off,3,${HOOK_URL},secret`;
  const flags = ['--column', 'Account=merchant_id', '--column', 'status=enabled', '--ignore-column', 'Event count'];
  expect(await runImport(payhook, csv, ...flags, '--verbatim')).toMatchObject({ code: 0 });
  expect(await listEndpoints(payhook, '1234567890123450')).toMatchObject([{ enabled: false }]);
});

test.for([
  ['no header', 'first,Acme,canary-key', 'no header row'],
  ['an unknown significant column', 'merchant_id,deleted_at\nfirst,2026-01-01', '"deleted_at"'],
  ['two headings for one column', 'merchant_id,url,Webhook URL\nfirst', 'Two headings map to url'],
  ['an unclosed quote', buildCsv('first,,,,,,', 'second,"Acme,canary-key', 'third'), 'Row 3'],
  ['a header merged with a row', 'merchant_id,secret,"Notes\nfirst,canary,x"\nsecond,a,b', 'Row 1: A quoted value'],
  [
    'two different headers',
    'merchant_id,name,api_key\nfirst,,\nmerchant_id,api_key,name\nb,canary-key,B',
    'Row 3 is a',
  ],
  ['UTF-16 and no BOM', Buffer.from(buildCsv('first,,,,,,'), 'utf16le'), '--encoding utf-16le'],
  ['another encoding', Buffer.from(buildCsv('first,,,,,,', 'second,Café,,,,,'), 'latin1'), 'not valid utf-8'],
  ['an unknown --encoding', buildCsv('first,,,,,,'), '"utf-9" is not supported', '--encoding=utf-9'],
  ['a heading that is mapped twice', buildCsv('first,,,,,,'), 'more than once', '--column=A=url', '--ignore-column=a'],
])('a file with %s is rejected entirely', async ([, content, expectedMessage, ...flags], { payhook }) => {
  const { code, error, output } = await runImport(payhook, content, ...flags);
  expect([code, error.message]).toEqual([2, expect.stringContaining(expectedMessage)]);
  expect(output).not.toContain('canary');
  expect((await payhook.operator.get('/v1/merchants/first')).status).toBe(404);
});
