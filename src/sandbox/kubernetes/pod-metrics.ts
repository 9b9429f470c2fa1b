import type { Pod } from './pod-status.ts';

export const METRICS_API = 'metrics.k8s.io/v1beta1';

const QUANTITY = /^(\d+\.?\d*|\.\d+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?\d+)?$/;

/**
 * A running pod's usage, as its annotations or else its namespace's state it; all of it falls on the first container.
 * A resource that neither states as a quantity is left out, since no data is not zero.
 */
export function podMetrics(pod: Pod, namespaceAnnotations: Record<string, string>, now: Date): object | undefined {
  const { name, namespace, labels, annotations } = pod.metadata;
  const usage = ['cpu', 'memory'].flatMap((resource) => {
    const key = `sandbox.kubetide.dev/${resource}`;
    const amount = (annotations[key] ?? namespaceAnnotations[key] ?? '').trim();
    return QUANTITY.test(amount) ? [{ resource, amount }] : [];
  });
  if (pod.status.phase !== 'Running' || usage.length === 0) return undefined;
  return {
    apiVersion: METRICS_API,
    kind: 'PodMetrics',
    metadata: { name, namespace, labels, creationTimestamp: now },
    timestamp: now,
    window: '1s',
    containers: pod.spec.containers.map((container, index) => ({
      name: container.name,
      usage: Object.fromEntries(usage.map(({ resource, amount }) => [resource, index === 0 ? amount : '0'])),
    })),
  };
}
