import { writeFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { HOUR } from '../domain/duration.ts';
import { LOOPBACK } from './process/ports.ts';

/** PEM text, under the names that `node:tls` takes. */
interface KeyPair {
  cert: string;
  key: string;
}

export interface CertificateAuthority {
  caPem: string;
  /** A server certificate for `localhost`, 127.0.0.1 and the given names or addresses. */
  issueServer: (...hosts: string[]) => Promise<KeyPair>;
  /** A client certificate. Kubernetes reads the user from the common name and the group from the organization. */
  issueClient: (commonName: string, organization?: string) => Promise<KeyPair>;
}

type Subject = Parameters<typeof generate>[0];
type Options = NonNullable<Parameters<typeof generate>[1]>;

/** A throw-away authority. Its certificates last a year. */
export async function createCertificateAuthority(name: string): Promise<CertificateAuthority> {
  const ca = await issue(subject(name), {
    extensions: [
      { name: 'basicConstraints', cA: true, critical: true },
      { name: 'keyUsage', keyCertSign: true, digitalSignature: true, critical: true },
    ],
  });
  return {
    caPem: ca.cert,
    issueServer: (...hosts) => {
      const altNames = ['localhost', LOOPBACK, ...hosts].map((host) =>
        isIP(host) ? { type: 7 as const, ip: host } : { type: 2 as const, value: host },
      );
      return issue(subject(hosts[0] ?? 'localhost'), {
        ca,
        extensions: [
          { name: 'extKeyUsage', serverAuth: true },
          { name: 'subjectAltName', altNames },
        ],
      });
    },
    issueClient: (commonName, organization) =>
      issue(subject(commonName, organization), { ca, extensions: [{ name: 'extKeyUsage', clientAuth: true }] }),
  };
}

function subject(commonName: string, organization?: string): Subject {
  const group = organization === undefined ? [] : [{ name: 'organizationName', value: organization }];
  return [{ name: 'commonName', value: commonName }, ...group];
}

async function issue(to: Subject, options: Options): Promise<KeyPair> {
  const notBeforeDate = new Date(Date.now() - HOUR);
  const issued = await generate(to, { keyType: 'ec', algorithm: 'sha256', notBeforeDate, ...options });
  return { cert: issued.cert, key: issued.private };
}

/** Writes a file that only its owner can read, and returns its path. */
export function writePrivate(folder: string, name: string, content: string): string {
  const path = join(folder, name);
  writeFileSync(path, content, { mode: 0o600 });
  return path;
}
