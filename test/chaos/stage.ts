// The servers and workers that the faults act on. All are the suite's own, on loopback.
import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { Kubetide } from '../../src/client/kubetide.ts';
import { writePrivate } from '../../src/sandbox/certificates.ts';
import { type ControlPlane, startControlPlane } from '../../src/sandbox/control-plane.ts';
import { Admin } from '../../src/sandbox/kubernetes/admin.ts';
import { kubeconfigFor } from '../../src/sandbox/kubernetes/kubeconfig.ts';
import { temporaryFolder } from '../../src/sandbox/process/reaper.ts';
import { startServer } from '../../src/sandbox/process/server.ts';
import { withTeardown } from '../../src/sandbox/process/teardown.ts';
import { waitUntil } from '../../src/sandbox/process/wait.ts';
import { findPrograms } from '../../src/sandbox/programs/find.ts';
import { startTemporal } from '../../src/sandbox/temporal.ts';
import { startKeda } from '../support/keda.ts';
import { startProxy } from '../support/proxy.ts';
import { startWorker } from '../support/worker.ts';
import { CLUSTERS, HUB, KINDS, MACHINE_CRD, VISITED, WIDGET_CRD, type Workload } from './fleet.ts';
import { Gate } from './gate.ts';
import { startRelay } from './relay.ts';
import { startSite } from './site.ts';

export function startStage() {
  return withTeardown(async (defer) => {
    const { path: folder, remove } = temporaryFolder('chaos');
    defer(remove);
    const { kubectl } = await findPrograms([
      'etcd',
      'kube-apiserver',
      'kube-controller-manager',
      'temporal',
      'kubectl',
    ]);
    const starting = [startTemporal({ persistent: true }), ...CLUSTERS.map(startCluster)] as const;
    for (const result of await Promise.allSettled(starting))
      if (result.status === 'fulfilled') defer(result.value.stop);
    const [temporal, ...clusters] = await Promise.all(starting);

    /** For the suite's own commands, which go through no proxy. */
    const env = {
      KUBECONFIG: writePrivate(folder, 'kubeconfig', kubeconfigFor(...clusters)),
      TEMPORAL_ADDRESS: temporal.address,
      TEMPORAL_NAMESPACE: temporal.namespace,
    };
    const workers = await Promise.all(
      ['worker-1', 'worker-2'].map(async (name) => {
        const proxies = await Promise.all(clusters.map(startProxy));
        defer(() => proxies.forEach((proxy) => proxy.close()));
        const behindProxies = clusters.map((cluster, index) => ({ ...cluster, server: proxies[index]!.server }));
        const relay = await startRelay(temporal.address);
        defer(() => relay.close());
        const own = {
          ...env,
          KUBETIDE_HUB: HUB,
          KUBETIDE_TENANT_KINDS: KINDS.join(),
          TEMPORAL_ADDRESS: relay.address,
          KUBECONFIG: writePrivate(folder, name, kubeconfigFor(...behindProxies)),
        };
        const worker = { name, proxies, relay, skew: 0, env: own, process: await startWorker(own) };
        defer(() => worker.process.kill());
        return worker;
      }),
    );
    const client = await Kubetide.connect({ env });
    defer(() => client.close());
    const clusterOf = ({ cluster }: Pick<Workload, 'cluster'>) => clusters[CLUSTERS.indexOf(cluster)]!;
    const site = await startSite(
      clusterOf(VISITED.second).admin,
      workers.map((worker) => worker.env),
    );
    defer(() => site.stop());
    return { temporal, clusters, clusterOf, kubectl, env, folder, workers, site, client };
  });
}

export type Stage = Awaited<ReturnType<typeof startStage>>;
export type Cluster = Awaited<ReturnType<typeof startCluster>>;

function startCluster(name: string) {
  return withTeardown(async (defer) => {
    const cluster = await startControlPlane({ name, controllers: false });
    defer(cluster.stop);
    const { path: folder, remove } = temporaryFolder('controllers');
    defer(remove);
    const definitions = readFileSync(new URL('../../deploy/resources/definitions.yaml', import.meta.url), 'utf8');
    for (const document of parseAllDocuments(definitions)) await cluster.admin.create(document.toJS());
    await cluster.admin.create(WIDGET_CRD);
    await waitUntil('Widgets were served', () =>
      cluster.admin.list({ apiVersion: `${WIDGET_CRD.spec.group}/v1`, kind: 'Widget' }),
    );
    await cluster.admin.create(MACHINE_CRD);
    await waitUntil('VirtualMachines were served', () =>
      cluster.admin.list({ apiVersion: 'kubevirt.io/v1', kind: 'VirtualMachine' }),
    );
    const kedasOwn = new Admin(cluster);
    defer(() => kedasOwn.close());
    const keda = await startKeda(kedasOwn);
    defer(() => keda.stop());
    defer((await startControllers(cluster, folder)).stop);
    // The suite's own writes never overlap an outage of the cluster, so the outcome of each is known.
    return { ...cluster, keda, gate: new Gate() };
  });
}

/** Those that make pods, or write to what kubetide writes to. With no metrics, an HPA only enforces its bounds. */
async function startControllers(cluster: ControlPlane, folder: string) {
  const programs = await findPrograms(['kube-controller-manager']);
  return startServer({
    program: programs['kube-controller-manager'],
    folder,
    args: [
      `--kubeconfig=${cluster.kubeconfig}`,
      '--controllers=deployment,replicaset,statefulset,garbagecollector,horizontalpodautoscaling,serviceaccount',
      '--secure-port=0',
      '--leader-elect=false',
      '--kube-api-qps=100',
      '--kube-api-burst=200',
      '--horizontal-pod-autoscaler-sync-period=5s',
    ],
    ready: () => cluster.admin.get('/api/v1/namespaces/default/serviceaccounts/default'),
  });
}
