// The servers and workers that the faults act on. All are the suite's own, on loopback.
import { writePrivate } from '../../src/sandbox/certificates.ts';
import { Kubetide } from '../../src/client/kubetide.ts';
import { kubeconfigFor } from '../../src/sandbox/kubernetes/kubeconfig.ts';
import { temporaryFolder } from '../../src/sandbox/process/reaper.ts';
import { startServer } from '../../src/sandbox/process/server.ts';
import { withTeardown } from '../../src/sandbox/process/teardown.ts';
import { waitUntil } from '../../src/sandbox/process/wait.ts';
import { findPrograms } from '../../src/sandbox/programs/find.ts';
import { type Sandbox, startSandbox } from '../../src/sandbox/sandbox.ts';
import { startProxy } from '../support/proxy.ts';
import { startWorker } from '../support/worker.ts';
import { WIDGET_CRD } from './fleet.ts';

export function startStage() {
  return withTeardown(async (defer) => {
    const sandbox = await startSandbox({ controllers: false, kubelet: false, persistent: true });
    defer(sandbox.stop);
    const { path: folder, remove } = temporaryFolder('chaos');
    defer(remove);
    const { admin } = sandbox.cluster;
    await admin.create(WIDGET_CRD);
    await waitUntil('Widgets were served', () =>
      admin.list({ apiVersion: `${WIDGET_CRD.spec.group}/v1`, kind: 'Widget' }),
    );
    defer((await startControllers(sandbox, folder)).stop);

    const workers = await Promise.all(
      ['worker-1', 'worker-2'].map(async (name) => {
        const proxy = await startProxy(sandbox.cluster);
        defer(() => proxy.close());
        const kubeconfig = kubeconfigFor({ ...sandbox.cluster, server: proxy.server });
        const env = { ...sandbox.env, KUBECONFIG: writePrivate(folder, name, kubeconfig) };
        const worker = { name, proxy, env, process: await startWorker(env) };
        defer(async () => {
          await worker.process.kill();
        });
        return worker;
      }),
    );
    const client = await Kubetide.connect({ env: sandbox.env });
    defer(() => client.close());
    return { sandbox, admin, folder, workers, client };
  });
}

export type Stage = Awaited<ReturnType<typeof startStage>>;

/** Only the controllers that write to what kubetide writes to, or that a rollback needs. No pod is ever made. */
async function startControllers({ cluster }: Sandbox, folder: string) {
  const programs = await findPrograms(['kube-controller-manager']);
  return startServer({
    program: programs['kube-controller-manager'],
    folder,
    args: [
      `--kubeconfig=${cluster.kubeconfig}`,
      '--controllers=deployment,garbagecollector,horizontalpodautoscaling,serviceaccount',
      '--secure-port=0',
      '--leader-elect=false',
      '--kube-api-qps=100',
      '--kube-api-burst=200',
      '--horizontal-pod-autoscaler-sync-period=5s',
    ],
    ready: () => cluster.admin.get('/api/v1/namespaces/default/serviceaccounts/default'),
  });
}
