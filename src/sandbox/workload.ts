import type { Manifest } from './kubernetes/admin.ts';

/** A Deployment or a StatefulSet for the sandbox's demos. Its pods have the label `app: NAME`. */
export function workload(
  kind: string,
  namespace: string,
  name: string,
  replicas: number,
  podAnnotations?: Record<string, string>,
): Manifest {
  const labels = { app: name };
  const container = { name, image: `example/${name}:1`, resources: { requests: { cpu: '250m', memory: '256Mi' } } };
  const template = { metadata: { labels, annotations: podAnnotations }, spec: { containers: [container] } };
  const spec = {
    replicas,
    selector: { matchLabels: labels },
    template,
    ...(kind === 'StatefulSet' && { serviceName: name }),
  };
  return { apiVersion: 'apps/v1', kind, metadata: { namespace, name, labels }, spec };
}
