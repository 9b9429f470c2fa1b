// For operators whose status counts no Ready pods, the workloads that they make do.
import type { Stored } from './stored.ts';

/** An unchanged object keeps its identity, which readers use to remember what they made of it. */
const combined = new WeakMap<Stored, { workload: Stored; object: Stored }>();

/** An object whose workload is not there, or may not be read, is judged by its own status alone. */
export function withPodsOf(objects: readonly Stored[], workloads: readonly Stored[], suffix: string = ''): Stored[] {
  const byName = new Map(workloads.map((workload) => [`${workload.namespace}/${workload.name}`, workload]));
  return objects.map((own) => {
    const workload = byName.get(`${own.namespace}/${own.name}${suffix}`);
    if (own.pods === undefined || workload?.pods === undefined) return own;
    const known = combined.get(own);
    if (known?.workload === workload) return known.object;
    const pods = { ...own.pods, ...workload.pods, observed: own.pods.observed && workload.pods.observed };
    const object = { ...own, pods, requests: workload.requests ?? own.requests };
    combined.set(own, { workload, object });
    return object;
  });
}
