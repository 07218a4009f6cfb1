import { expect } from 'vitest';
import { expectSuccess } from '../../support/api.ts';
import { test } from '../../support/fixtures.ts';
import { createIsolatedEnv } from '../../support/payhook.ts';
import {
  FIXTURE_SETTINGS,
  redirectRecordedEndpoint,
  restoreRecordedDatabase,
} from '../../support/released-versions.ts';

test('`payhook dev` sends the pending attempts of a 0.1.0 data directory', async ({ launch, receiver }) => {
  const env = { ...createIsolatedEnv(), ...FIXTURE_SETTINGS };
  const { merchantKey } = await restoreRecordedDatabase('0.1.0', env);
  await redirectRecordedEndpoint(env, receiver.url);

  const merchant = (await launch(env)).operator.withKey(merchantKey);

  await expect
    .poll(async () => (await expectSuccess(merchant.get('/v1/deliveries?status=SUCCESS'))).data)
    .toMatchObject([{ attempts: 1 }, { attempts: 2 }, { attempts: 2 }, { attempts: 2 }]);
  expect(receiver.requests).toHaveLength(3);
});
