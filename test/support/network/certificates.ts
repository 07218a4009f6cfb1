import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createTempDirectory, findProgram } from '../processes.ts';

export const shouldSkipOpenssl = () => !findProgram('openssl') && !process.env.CI;

/** Creates a certificate authority, and chains for `*.shop.test`: a valid one, and one for each common defect. */
export function createCertificates({ namesLoopbackAddress = true } = {}) {
  const directory = createTempDirectory('certificates');
  const runOpenssl = (command: string, input?: Buffer) =>
    execFileSync('openssl', command.split(' '), { cwd: directory, input, stdio: 'pipe' });
  const readPem = (name: string) => readFileSync(join(directory, `${name}.pem`), 'utf8');
  const caExtension = 'basicConstraints=critical,CA:TRUE';
  const hostExtension = `subjectAltName=DNS:*.shop.test,DNS:localhost${namesLoopbackAddress ? ',IP:127.0.0.1' : ''}`;

  function issueCertificate(name: string, extension: string, issuer?: string, validDays = 2) {
    const request = runOpenssl(`req -new -key key.pem -subj /CN=${name} -addext ${extension}`);
    const signer = issuer ? `-CA ${issuer}.pem -CAkey key.pem` : '-key key.pem';
    runOpenssl(`x509 -req -copy_extensions copy -days ${validDays} ${signer} -out ${name}.pem`, request);
    return readPem(name);
  }

  runOpenssl('ecparam -name prime256v1 -genkey -noout -out key.pem');
  const rootCertificate = issueCertificate('root', caExtension);
  const expired = issueCertificate('expired', hostExtension, 'root', 0);
  const intermediate = issueCertificate('intermediate', caExtension, 'root');
  const leaf = issueCertificate('leaf', hostExtension, 'intermediate');
  const chains = {
    valid: leaf + intermediate,
    incomplete: leaf,
    expired,
    selfSigned: issueCertificate('self', hostExtension),
    wrongHost: issueCertificate('wrong-host', 'subjectAltName=DNS:other.test', 'root'),
  };
  return {
    rootCertificate,
    /** Returns an endpoint's `tls` field, with a new client certificate for `name`. */
    issueClientTls: (name: string, validDays = 2) => ({
      client_certificate:
        issueCertificate(name, 'extendedKeyUsage=clientAuth', 'intermediate', validDays) + intermediate,
      client_key: readPem('key'),
      ca_certificate: rootCertificate,
    }),
    exportPkcs12: () => runOpenssl('pkcs12 -export -in leaf.pem -inkey key.pem -passout pass:'),
    rootFile: join(directory, 'root.pem'),
    getTlsOptions: (chainName: keyof typeof chains = 'valid') => ({ key: readPem('key'), cert: chains[chainName] }),
  };
}
