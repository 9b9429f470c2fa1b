import { type ControlPlane, type ControlPlaneOptions, startControlPlane } from './control-plane.ts';
import { withTeardown } from './process/teardown.ts';
import { findPrograms } from './programs/find.ts';
import { startTemporal, type Temporal, type TemporalOptions } from './temporal.ts';

export interface Sandbox {
  cluster: ControlPlane;
  temporal: Temporal;
  /** The path of a kubectl that suits the cluster. */
  kubectl: string;
  /** Points kubectl, kubetide and the Temporal CLI at the sandbox. */
  env: { KUBECONFIG: string; TEMPORAL_ADDRESS: string; TEMPORAL_NAMESPACE: string };
  /** Ends every process and removes every file. */
  stop: () => Promise<void>;
}

/** A control plane and a Temporal server. If either fails to start, nothing is left running. */
export async function startSandbox(options: ControlPlaneOptions & TemporalOptions = {}): Promise<Sandbox> {
  const needed = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'temporal', 'kubectl'] as const;
  const { kubectl } = await findPrograms(needed, options);

  return withTeardown(async (defer) => {
    const starting = [startControlPlane(options), startTemporal(options)] as const;
    for (const result of await Promise.allSettled(starting)) {
      if (result.status === 'fulfilled') defer(result.value.stop);
    }
    const [cluster, temporal] = await Promise.all(starting);
    const env = {
      KUBECONFIG: cluster.kubeconfig,
      TEMPORAL_ADDRESS: temporal.address,
      TEMPORAL_NAMESPACE: temporal.namespace,
    };
    return { cluster, temporal, kubectl, env };
  });
}
