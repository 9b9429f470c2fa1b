import type { Admin } from '../../../src/sandbox/kubernetes/admin.ts';

/** The environment in which a waker listens on loopback, whatever address it announces. */
export const ON_LOOPBACK = { NODE_OPTIONS: `--import=${new URL('../on-loopback.mjs', import.meta.url).href}` };

/** The EndpointSlices that lead to wakers, in one namespace or in all. */
export const wakersSlices = (admin: Admin, namespace?: string) =>
  admin.list(
    { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', metadata: { namespace } },
    { labelSelector: 'endpointslice.kubernetes.io/managed-by=waker.kubetide.dev' },
  );
