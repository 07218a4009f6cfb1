import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { getDataDirectory } from '../settings/data-dir.ts';
import { readDevTemporalSettings } from '../settings/dev.ts';
import { readSettingText } from '../settings/environment.ts';
import { formatBanner } from './banner.ts';
import { tryLockFile } from './lock.ts';
import { saveDevSession } from './session.ts';
import { startTemporalServer } from './temporal-server.ts';

/** Starts a Temporal server unless TEMPORAL_ADDRESS is set, and returns it with the settings that point to it. */
async function startDevTemporal(env: NodeJS.ProcessEnv, dataDir: string) {
  const options = readDevTemporalSettings(env);
  if (!options) return undefined;
  const { uiPort, namespace } = options;
  const server = await startTemporalServer({ dataDir, ...options });
  // An API key or a TLS profile for another server must not apply to this one.
  const temporal = { connection: { address: server.address }, namespace };
  return {
    exited: server.exited,
    settings: { temporal, temporalUiUrl: `http://127.0.0.1:${uiPort}` },
    [Symbol.asyncDispose]: server.stop,
  };
}

function lockDataDirectory(dataDir: string): void {
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    if (tryLockFile(join(dataDir, 'dev.lock'), 0)) return;
  } catch (cause) {
    throw new Error(`PAYHOOK_DATA_DIR (${dataDir}): ${(cause as Error).message}`, { cause });
  }
  throw new Error(`Another "payhook dev" is using ${dataDir}. Stop it, or set PAYHOOK_DATA_DIR.`);
}

/** Runs Payhook in test mode until `stopSignal` aborts. By default, all state is in the data directory. */
export async function runDev(env: NodeJS.ProcessEnv, stopSignal: AbortSignal): Promise<void> {
  const dataDir = resolve(getDataDirectory(env));
  lockDataDirectory(dataDir);

  await using devTemporal = await startDevTemporal(env, dataDir);
  // Imported here so that they load while Temporal starts.
  const [{ runServer }, { readSettings }, { loadOrCreateKeys }, { setNamespaceRetention }, { seedDemoMerchant }] =
    await Promise.all([
      import('../server.ts'),
      import('../settings/index.ts'),
      import('./keys.ts'),
      import('./namespace-retention.ts'),
      import('../../services/merchants.ts'),
    ]);
  const storedKeys = loadOrCreateKeys(dataDir);
  const getDefault = (name: string, value: string) => (readSettingText(env, name) ? {} : { [name]: value });
  const keyEnv = {
    ...getDefault('PAYHOOK_OPERATOR_KEY', storedKeys.operatorKey),
    ...getDefault('PAYHOOK_ENCRYPTION_KEY', storedKeys.encryptionKey),
  };
  const settings = { ...(await readSettings({ ...env, ...keyEnv }, 'test')), ...devTemporal?.settings };
  const [operatorKey = ''] = settings.operatorKeys;

  const temporalExit = new AbortController();
  void devTemporal?.exited.then((stderr) =>
    temporalExit.abort(new Error(`The Temporal dev server stopped. ${stderr}`)),
  );
  const emailFiles = {
    destination: { directory: join(dataDir, 'emails') },
    from: { name: '', address: 'payhook@localhost' },
    consoleUrl: settings.publicUrl ?? `http://localhost:${settings.port}`,
  };
  await runServer(
    { ...settings, email: settings.email ?? emailFiles },
    {
      role: 'serve',
      signal: AbortSignal.any([stopSignal, temporalExit.signal]),
      async beforeReady({ url, context }) {
        if (devTemporal) await setNamespaceRetention(settings.temporal);
        saveDevSession(dataDir, { url, operatorKey });
        const { temporalUiUrl } = settings;
        const printableKey = operatorKey === storedKeys.operatorKey ? operatorKey : undefined;
        const { signInUrl, isKeyValid } = await seedDemoMerchant(context, url, storedKeys.demoKey);
        const demoKey = isKeyValid ? storedKeys.demoKey : undefined;
        process.stderr.write(formatBanner({ url, signInUrl, temporalUiUrl, operatorKey: printableKey, demoKey }));
      },
    },
  );
  if (!stopSignal.aborted) temporalExit.signal.throwIfAborted();
}
