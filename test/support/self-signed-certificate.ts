import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createTempDirectory } from './processes.ts';

/** Creates a self-signed certificate for 127.0.0.1 and `name`. A peer trusts it as its own CA. */
export function createCertificate(name) {
  const directory = createTempDirectory('certificate');
  const [certFile, keyFile] = [join(directory, 'cert.pem'), join(directory, 'key.pem')];
  const args = [
    ...['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-days', '2'],
    ...['-subj', `/CN=${name}`, '-addext', `subjectAltName=DNS:${name},IP:127.0.0.1`],
    ...['-addext', 'basicConstraints=critical,CA:FALSE', '-config', '/dev/null'],
    ...['-out', certFile, '-keyout', keyFile],
  ];
  execFileSync('openssl', args, { stdio: 'pipe' });
  return { certFile, keyFile, cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8') };
}
