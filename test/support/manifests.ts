// Small manifests for tests. Each pod asks for 100m of CPU and 100Mi of memory, and has the label `app: NAME`.

interface Workload {
  namespace: string;
  name: string;
  /** Left out of the manifest when undefined, as for a workload under an HPA. */
  replicas?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  podAnnotations?: Record<string, string>;
  /** Added to the spec. */
  spec?: object;
}

function workload(kind: string, { replicas, podAnnotations, spec, ...metadata }: Workload) {
  const labels = { app: metadata.name };
  const container = { name: 'app', image: 'example/app:1', resources: { requests: { cpu: '100m', memory: '100Mi' } } };
  const template = { metadata: { labels, annotations: podAnnotations }, spec: { containers: [container] } };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata,
    spec: { replicas, selector: { matchLabels: labels }, template, ...spec },
  };
}

export const deployment = (options: Workload) => workload('Deployment', options);

export const statefulSet = (options: Workload) =>
  workload('StatefulSet', { ...options, spec: { serviceName: options.name, ...options.spec } });

interface Hpa extends Omit<Workload, 'replicas' | 'podAnnotations'> {
  min: number;
  max: number;
  /** By default, the Deployment of the same name. */
  target?: { apiVersion: string; kind: string; metadata: { name?: string } };
}

/** Aims at 50% of the requested CPU, so a pod that uses 50m is on target. */
export function hpa({ min, max, target, spec, ...metadata }: Hpa) {
  const {
    apiVersion,
    kind,
    metadata: { name },
  } = target ?? deployment(metadata);
  const cpu = { name: 'cpu', target: { type: 'Utilization', averageUtilization: 50 } };
  return {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata,
    spec: {
      scaleTargetRef: { apiVersion, kind, name },
      minReplicas: min,
      maxReplicas: max,
      metrics: [{ type: 'Resource', resource: cpu }],
      ...spec,
    },
  };
}

/** A namespaced kind in `GROUP/v1` that takes any fields and has `/scale`. Give each test file its own group. */
export function scalableCrd({
  group,
  kind,
  specReplicasPath = '.spec.replicas',
}: {
  group: string;
  kind: string;
  specReplicasPath?: string;
}) {
  const plural = `${kind.toLowerCase()}s`;
  const version = {
    name: 'v1',
    served: true,
    storage: true,
    schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
    subresources: { status: {}, scale: { specReplicasPath, statusReplicasPath: '.status.replicas' } },
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope: 'Namespaced', names: { kind, plural }, versions: [version] },
  };
}
