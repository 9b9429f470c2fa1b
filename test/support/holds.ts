// For end-to-end tests of policies, resizes and wakes.
import type { Admin, Manifest } from '../../src/sandbox/kubernetes/admin.ts';

export const inSeconds = (seconds: number) => new Date(Date.now() + seconds * 1000).toISOString();

/** A window that is open now, by default for longer than any test. */
export const open = (name: string, ask: object, seconds = 3600) => ({
  name,
  from: inSeconds(-60),
  until: inSeconds(seconds),
  ...ask,
});

export const NOT_YET = { name: 'later', from: inSeconds(86_400), until: inSeconds(90_000), atMost: 0 };

export function policy(name: string, targets: object[], windows: object[], spec: object = {}) {
  return {
    apiVersion: 'kubetide.dev/v1',
    kind: 'ScalingPolicy',
    metadata: { name },
    spec: { timeZone: 'UTC', targets, windows, ...spec },
  } as never;
}

/** Readers of one cluster, for `expect.poll`. */
export function readersOf(admin: Admin) {
  const spec = async (object: Manifest) => (await admin.get(object)).spec;
  return {
    replicas: (object: Manifest) => async () => (await spec(object)).replicas,
    bounds: (object: Manifest) => async () =>
      spec(object).then(({ minReplicas, maxReplicas }) => [minReplicas, maxReplicas]),
    /** All that the object has of kubetide's: labels, annotations and field managers. */
    traces: (object: Manifest) => async () => {
      const { labels = {}, annotations = {}, managedFields = [] } = (await admin.get(object)).metadata;
      const names = [...Object.keys({ ...labels, ...annotations }), ...managedFields.map(({ manager }) => manager)];
      return names.filter((name) => name.startsWith('kubetide'));
    },
    /** Whether the size is still kubetide's field, which would make a server-side apply conflict. */
    ownsSpec: (object: Manifest) => async () =>
      (await admin.get(object)).metadata.managedFields.some(
        ({ manager, fieldsV1 }) => manager === 'kubetide' && 'f:spec' in fieldsV1,
      ),
    events: (namespace: string) => async () =>
      (
        await admin.list(
          { apiVersion: 'v1', kind: 'Event', metadata: { namespace } },
          { fieldSelector: 'source=kubetide' },
        )
      ).map(({ reason, message }) => `${String(reason)}: ${String(message)}`),
    /** As `kubectl scale` does. */
    scale: (object: Manifest, replicas: number) =>
      admin.patch(object, { spec: { replicas } }, { fieldManager: 'kubectl', subresource: 'scale' }),
  };
}
