import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { globSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createTempDirectory, findFreePort, findProgram, waitUntil } from '../processes.ts';

const SQUID_CREDENTIALS = { username: 'pay@hook', password: 'proxy-canary' };
/** Squid denies CONNECT to this port, as its default configuration does for every port but 443. */
export const DENIED_PORT = 9;
/** Squid resets the connection of a CONNECT to this port. */
export const RESET_PORT = 13;

const findSquid = () => findProgram('squid', ['/usr/sbin']);
export const shouldSkipSquid = () => !findSquid() && !process.env.CI;

// The authentication helper is inline, because Squid started by root runs it as a user that cannot read the test files.
const buildConfig = (port: number) => `
http_port 127.0.0.1:${port}
visible_hostname squid.test
dns_nameservers 127.0.0.1
pid_filename none
cache_log /dev/null
access_log none
netdb_filename none
pinger_enable off
cache_mem 0
max_filedescriptors 256
auth_param basic program /bin/sed -u -e s/.*${SQUID_CREDENTIALS.password}/OK/ -e t -e s/.*/ERR/
acl receivers dst 127.0.0.1
acl denied_port port ${DENIED_PORT}
acl reset_port port ${RESET_PORT}
deny_info TCP_RESET reset_port
acl authenticated proxy_auth REQUIRED
http_access deny !receivers
http_access deny denied_port
http_access deny reset_port
http_access allow authenticated
http_access deny all
`;

/** Starts Squid on loopback. It requires Basic authentication, and connects only to 127.0.0.1. */
export async function startSquid(requestedPort?: number) {
  const port = requestedPort ?? (await findFreePort());
  const directory = createTempDirectory('squid');
  const configFile = join(directory, 'squid.conf');
  writeFileSync(configFile, buildConfig(port));
  const serviceName = `payhook${port}`;
  const child = spawn(findSquid() ?? 'squid', ['-N', '-n', serviceName, '-f', configFile], { stdio: 'ignore' });
  const exited = once(child, 'exit');

  async function stop() {
    child.kill('SIGKILL');
    await exited;
    // A graceful shutdown would remove these shared memory segments, but it takes over a second.
    for (const file of globSync(`/dev/shm/${serviceName}-*`)) rmSync(file, { force: true });
  }

  await waitUntil('Squid to listen', async () => {
    const socket = connect(port, '127.0.0.1');
    await once(socket, 'connect');
    return socket.destroy();
  }).catch(async (error) => {
    await stop();
    throw error;
  });
  return { url: Object.assign(new URL(`http://127.0.0.1:${port}`), SQUID_CREDENTIALS), child, stop };
}
