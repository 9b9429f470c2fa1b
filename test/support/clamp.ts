import { onlyNamespace, startWebhook } from './webhook.ts';

/** A webhook that keeps the Deployments of one namespace from going below a size. Returns what removes it again. */
export const clampReplicas = (namespace: string, least: number) =>
  startWebhook<{ spec: { replicas: number } }>({
    name: 'clamp.example.com',
    namespaceLabels: onlyNamespace(namespace),
    rule: { apiGroups: ['apps'], apiVersions: ['v1'], resources: ['deployments'], operations: ['UPDATE'] },
    review: ({ object }) => [{ op: 'add', path: '/spec/replicas', value: Math.max(least, object.spec.replicas) }],
  });
