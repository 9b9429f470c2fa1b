import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { type CertificateAuthority, createCertificateAuthority, writePrivate } from '../certificates.ts';
import { freePort, LOOPBACK, retryIfPortTaken } from '../process/ports.ts';
import { type Server, startServer } from '../process/server.ts';
import type { ClusterAccess } from './admin.ts';
import { send } from './http.ts';

const FRONT_PROXY_USER = 'front-proxy-client';

// Each is filled in shortly after the start, and ready means that none is missing.
const READY_PATHS = [
  '/readyz',
  '/api/v1/namespaces/default',
  '/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication',
];

interface ApiServer extends Server {
  access: ClusterAccess;
}

/** A kube-apiserver with RBAC, service account tokens and the aggregation layer, which trusts clients of `ca`. */
export async function startApiServer(
  program: string,
  folder: string,
  ca: CertificateAuthority,
  extraFlags: string[],
): Promise<ApiServer> {
  const token = randomBytes(24).toString('hex');
  const serving = await ca.issueServer();
  const flags = [
    `--bind-address=${LOOPBACK}`,
    `--advertise-address=${LOOPBACK}`,
    '--endpoint-reconciler-type=none',
    '--service-cluster-ip-range=10.96.0.0/16',
    `--tls-cert-file=${writePrivate(folder, 'apiserver.crt', serving.cert)}`,
    `--tls-private-key-file=${writePrivate(folder, 'apiserver.key', serving.key)}`,
    `--client-ca-file=${writePrivate(folder, 'ca.crt', ca.caPem)}`,
    `--token-auth-file=${writePrivate(folder, 'tokens.csv', `${token},admin,admin,system:masters\n`)}`,
    '--authorization-mode=RBAC',
    // With this plugin, a new namespace refuses pods until a controller has given it a service account.
    '--disable-admission-plugins=ServiceAccount',
    ...serviceAccountFlags(folder),
    ...(await aggregationFlags(folder)),
    ...extraFlags,
  ];

  return retryIfPortTaken(async () => {
    const port = await freePort();
    const access = { server: `https://${LOOPBACK}:${port}`, caPem: ca.caPem, token };
    const options = { ca: ca.caPem, headers: { authorization: `Bearer ${token}` }, agent: false, timeout: 5000 };
    const server = await startServer({
      program,
      folder,
      args: [`--secure-port=${port}`, ...flags],
      ready: async () => {
        for (const path of READY_PATHS) await text(await send(access.server + path, options));
      },
    });
    return { ...server, access };
  });
}

function serviceAccountFlags(folder: string): string[] {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const pem = privateKey.export({ type: 'sec1', format: 'pem' }).toString();
  const keyFile = writePrivate(folder, 'service-account.key', pem);
  return [
    '--service-account-issuer=https://kubernetes.default.svc',
    `--service-account-key-file=${keyFile}`,
    `--service-account-signing-key-file=${keyFile}`,
  ];
}

async function aggregationFlags(folder: string): Promise<string[]> {
  const ca = await createCertificateAuthority('sandbox-front-proxy-ca');
  const client = await ca.issueClient(FRONT_PROXY_USER);
  return [
    `--requestheader-client-ca-file=${writePrivate(folder, 'front-proxy-ca.crt', ca.caPem)}`,
    `--requestheader-allowed-names=${FRONT_PROXY_USER}`,
    '--requestheader-username-headers=X-Remote-User',
    '--requestheader-group-headers=X-Remote-Group',
    '--requestheader-extra-headers-prefix=X-Remote-Extra-',
    `--proxy-client-cert-file=${writePrivate(folder, 'front-proxy-client.crt', client.cert)}`,
    `--proxy-client-key-file=${writePrivate(folder, 'front-proxy-client.key', client.key)}`,
  ];
}
