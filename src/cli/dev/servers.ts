import { resolveOneCluster } from '../../domain/where.ts';
import type { Settings } from '../../domain/settings.ts';
import { readContexts } from '../../kube/client/contexts.ts';
import type { Admin } from '../../sandbox/kubernetes/admin.ts';
import { installResources, kubectlFor, type Kubectl } from '../../sandbox/kubernetes/kubectl.ts';
import { withTeardown } from '../../sandbox/process/teardown.ts';
import { findPrograms } from '../../sandbox/programs/find.ts';
import { startSandbox } from '../../sandbox/sandbox.ts';
import { startTemporal } from '../../sandbox/temporal.ts';

export interface Servers {
  /** Points commands at the servers. */
  env: Record<string, string>;
  /** The paths of the commands that suit them, by name. */
  programs: Record<string, string>;
  /** What the worker needs for them. */
  settings: Partial<Settings>;
  /** The sandbox's own cluster. */
  cluster?: { admin: Admin; kubectl: Kubectl };
  /** What is left to do once they have stopped. */
  farewell?: string;
  stop: () => Promise<void>;
}

export function startAll(): Promise<Servers> {
  console.log('Starting etcd, kube-apiserver, kube-controller-manager and Temporal on loopback…');
  return withTeardown(async (defer) => {
    const sandbox = await startSandbox({ onProgress: console.log });
    defer(sandbox.stop);
    const kubectl = kubectlFor(sandbox.kubectl, sandbox.cluster.kubeconfig);
    await installResources(kubectl);
    return {
      env: { ...sandbox.env, KUBETIDE_UI_URL: sandbox.temporal.uiUrl },
      programs: await findPrograms(['kubectl', 'temporal']),
      settings: { contexts: [] },
      cluster: { admin: sandbox.cluster.admin, kubectl },
    };
  });
}

/** For a cluster of the user's own kubeconfig. */
export async function startTemporalFor(cluster: string): Promise<Servers> {
  const clusters = readContexts(process.env).contexts.map(({ name, cluster }) => ({ context: name, name: cluster }));
  const { context } = resolveOneCluster({ clusters }, { cluster });
  console.log(`Starting Temporal on loopback, and a worker that changes the context "${context}"…`);
  const temporal = await startTemporal({ onProgress: console.log });
  const { KUBECONFIG } = process.env;
  return {
    env: {
      ...(KUBECONFIG && { KUBECONFIG }),
      TEMPORAL_ADDRESS: temporal.address,
      TEMPORAL_NAMESPACE: temporal.namespace,
      KUBETIDE_UI_URL: temporal.uiUrl,
    },
    programs: await findPrograms(['temporal']),
    // Under the usual id, this worker would take the holds of an installation in that cluster for its own.
    settings: { contexts: [context], installId: 'kubetide-dev' },
    farewell: `Its workflows are gone, so what they held stays. "kubetide restore -n NAMESPACE --context ${context}" puts it back.`,
    stop: temporal.stop,
  };
}
