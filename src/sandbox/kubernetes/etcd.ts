import { text } from 'node:stream/consumers';
import { createCertificateAuthority, writePrivate } from '../certificates.ts';
import { freePort, LOOPBACK, retryIfPortTaken } from '../process/ports.ts';
import { type Server, startServer } from '../process/server.ts';
import { send } from './http.ts';

const QUOTA_BYTES = 8 * 1024 ** 3;

interface Etcd extends Server {
  /** The flags with which an API server reaches it. */
  clientFlags: string[];
}

/** A one-member etcd that trades durability for speed, and answers only to its own client certificate. */
export async function startEtcd(program: string, folder: string): Promise<Etcd> {
  const ca = await createCertificateAuthority('sandbox-etcd-ca');
  const [serving, client] = await Promise.all([ca.issueServer(), ca.issueClient('kube-apiserver')]);
  const caFile = writePrivate(folder, 'etcd-ca.crt', ca.caPem);
  const certFile = writePrivate(folder, 'etcd.crt', serving.cert);
  const keyFile = writePrivate(folder, 'etcd.key', serving.key);

  return retryIfPortTaken(async () => {
    const url = `https://${LOOPBACK}:${await freePort()}`;
    const peerUrl = `http://${LOOPBACK}:${await freePort()}`;
    const server = await startServer({
      program,
      folder,
      args: [
        '--data-dir=etcd-data',
        `--listen-client-urls=${url}`,
        `--advertise-client-urls=${url}`,
        `--listen-peer-urls=${peerUrl}`,
        `--initial-advertise-peer-urls=${peerUrl}`,
        `--initial-cluster=default=${peerUrl}`,
        `--cert-file=${certFile}`,
        `--key-file=${keyFile}`,
        `--trusted-ca-file=${caFile}`,
        '--client-cert-auth',
        '--enable-grpc-gateway=false',
        `--quota-backend-bytes=${QUOTA_BYTES}`,
        // A lone member still waits out an election at each start.
        '--heartbeat-interval=20',
        '--election-timeout=200',
      ],
      // Variables rather than flags: a version that lacks one ignores it.
      env: { ETCD_UNSAFE_NO_FSYNC: 'true', ...(process.arch === 'arm64' && { ETCD_UNSUPPORTED_ARCH: 'arm64' }) },
      ready: async () => text(await send(`${url}/health`, { ca: ca.caPem, ...client, agent: false, timeout: 2000 })),
    });
    const clientFlags = [
      `--etcd-servers=${url}`,
      `--etcd-cafile=${caFile}`,
      `--etcd-certfile=${writePrivate(folder, 'etcd-client.crt', client.cert)}`,
      `--etcd-keyfile=${writePrivate(folder, 'etcd-client.key', client.key)}`,
    ];
    return { ...server, clientFlags };
  });
}
