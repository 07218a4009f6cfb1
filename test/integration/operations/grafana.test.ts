import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect } from 'vitest';
import { createRelayMetrics } from '../../../src/relay/metrics.ts';
import { expectSuccess } from '../../support/api.ts';
import { createDelivery } from '../../support/deliveries.ts';
import { test } from '../../support/in-process.ts';
import { readProjectFile, skipUnlessInstalled, writeTempFile } from '../../support/operations.ts';
import { createTempDirectory, findFreePort, waitUntil } from '../../support/processes.ts';

describe('the Grafana dashboard', () => {
  skipUnlessInstalled('prometheus');

  test('has only queries that Prometheus answers with data', async ({
    payhook,
    merchant,
    receiver,
    onTestFinished,
  }) => {
    await merchant.waitForDelivery((await createDelivery(merchant, receiver.url)).id, 'SUCCESS');
    const { api_key } = await expectSuccess(
      payhook.operator.post('/v1/operator_keys', { name: 'Prometheus', scopes: ['metrics'] }),
    );
    await using relay = createRelayMetrics({
      query: async () => ({ rows: [{ lagSeconds: 1, rejectedCount: 0 }] }),
    }).server;
    await once(relay.listen(0, '127.0.0.1'), 'listening');
    const targets = [new URL(payhook.url).host, `127.0.0.1:${relay.address().port}`];
    const config = {
      scrape_configs: [
        {
          job_name: 'payhook',
          scrape_interval: '1s',
          authorization: { credentials: api_key },
          static_configs: [{ targets }],
        },
      ],
    };
    const address = `127.0.0.1:${await findFreePort()}`;
    const args = [
      `--config.file=${writeTempFile(JSON.stringify(config))}`,
      `--storage.tsdb.path=${createTempDirectory('prometheus')}`,
      `--web.listen-address=${address}`,
    ];
    const prometheus = spawn('prometheus', args, { stdio: 'ignore' });
    onTestFinished(() => void prometheus.kill('SIGKILL'));

    const expressions = JSON.parse(readProjectFile('deploy/grafana/payhook.json')).panels.flatMap(({ targets }) =>
      targets.map(({ expr }) => expr),
    );
    expect(expressions.length).toBeGreaterThan(10);
    for (const expression of expressions) {
      const url = `http://${address}/api/v1/query?${new URLSearchParams({ query: expression.replaceAll('$__rate_interval', '1m') })}`;
      await waitUntil(`data for ${expression}`, async () => (await (await fetch(url)).json()).data.result.length > 0);
    }
  });
});
