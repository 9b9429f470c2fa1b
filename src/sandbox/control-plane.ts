import { type CertificateAuthority, createCertificateAuthority, writePrivate } from './certificates.ts';
import { Admin, type ClusterAccess } from './kubernetes/admin.ts';
import { startApiServer } from './kubernetes/api-server.ts';
import { startControllerManager } from './kubernetes/controller-manager.ts';
import { startEtcd } from './kubernetes/etcd.ts';
import { kubeconfigFor } from './kubernetes/kubeconfig.ts';
import { startKubelet } from './kubernetes/kubelet.ts';
import { startMetricsServer } from './kubernetes/metrics-server.ts';
import { temporaryFolder } from './process/reaper.ts';
import type { Server } from './process/server.ts';
import { withTeardown } from './process/teardown.ts';
import { findPrograms, type ProgramSearch } from './programs/find.ts';

export interface ControlPlaneOptions extends ProgramSearch {
  /** Of the cluster and the context in the kubeconfig. */
  name?: string;
  /** Runs kube-controller-manager. On by default. */
  controllers?: boolean;
  /** Runs the kubelet stand-in. On by default. */
  kubelet?: boolean;
  /** Runs the metrics-server stand-in. By default it runs when the controllers do. */
  metrics?: boolean;
  /** Added to the API server's flags. */
  apiServerFlags?: string[];
}

export interface ControlPlane extends ClusterAccess {
  name: string;
  /** The path of a kubeconfig for the administrator. */
  kubeconfig: string;
  admin: Admin;
  /** Signs the API server's certificate, and the client certificates that it accepts. */
  ca: CertificateAuthority;
  apiServer: Server;
  etcd: Server;
  /** Ends every process and removes every file. */
  stop: () => Promise<void>;
}

/** A real Kubernetes control plane on loopback, with no nodes. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const { name = 'sandbox', controllers = true, kubelet = true, metrics = controllers, apiServerFlags = [] } = options;
  const programs = await findPrograms(['etcd', 'kube-apiserver', 'kube-controller-manager'], options);

  return withTeardown(async (defer) => {
    const { path: folder, remove } = temporaryFolder('cluster');
    defer(remove);
    const etcd = await startEtcd(programs.etcd, folder);
    defer(etcd.stop);
    const ca = await createCertificateAuthority('sandbox-ca');
    const flags = [...etcd.clientFlags, ...apiServerFlags];
    const apiServer = await startApiServer(programs['kube-apiserver'], folder, ca, flags);
    defer(apiServer.stop);

    const { access } = apiServer;
    const kubeconfig = writePrivate(folder, 'kubeconfig', kubeconfigFor({ name, ...access }));
    const admin = new Admin(access);
    defer(() => admin.close());
    // The stand-ins have connections of their own, so that a busy caller does not hold them up.
    const standIns = new Admin(access);
    defer(() => standIns.close());

    if (kubelet) defer(startKubelet(standIns).stop);
    if (metrics) defer((await startMetricsServer(standIns, ca)).stop);
    if (controllers) {
      defer((await startControllerManager(programs['kube-controller-manager'], folder, kubeconfig, admin)).stop);
    }
    return { name, ...access, kubeconfig, admin, ca, apiServer, etcd };
  });
}
