import { type Server, startServer } from '../process/server.ts';
import type { Admin } from './admin.ts';

const CONTROLLERS = [
  'clusterrole-aggregation',
  'cronjob',
  'deployment',
  'disruption',
  'garbagecollector',
  'horizontalpodautoscaling',
  'job',
  'namespace',
  'pvc-protection',
  'replicaset',
  'replicationcontroller',
  'resourcequota',
  'serviceaccount',
  'statefulset',
];

/** The controllers that act on workloads, made to react in about a second. */
export function startControllerManager(
  program: string,
  folder: string,
  kubeconfig: string,
  admin: Admin,
): Promise<Server> {
  return startServer({
    program,
    folder,
    args: [
      `--kubeconfig=${kubeconfig}`,
      `--controllers=${CONTROLLERS.join(',')}`,
      '--secure-port=0',
      '--leader-elect=false',
      '--kube-api-qps=1000',
      '--kube-api-burst=2000',
      '--horizontal-pod-autoscaler-sync-period=1s',
      '--horizontal-pod-autoscaler-downscale-stabilization=1s',
      '--horizontal-pod-autoscaler-cpu-initialization-period=0s',
      '--horizontal-pod-autoscaler-initial-readiness-delay=0s',
    ],
    // The first thing that the controllers do.
    ready: () => admin.get('/api/v1/namespaces/default/serviceaccounts/default'),
  });
}
