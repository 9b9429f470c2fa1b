// Decides, for each Service of a namespace, whether the wakers should stand in for it.
import { MINUTE, SECOND } from '../duration.ts';
import { groupBy } from '../group-by.ts';
import { matchesSelector } from '../selector.ts';
import { backendsIn, type Backend, type NetworkPolicy, type Service, type Slice } from './network.ts';
import type { Workload } from './workload.ts';

/** Everything that concerns the wakers, in one namespace or in all. */
export interface Objects {
  services: readonly Service[];
  slices: readonly Slice[];
  policies: readonly NetworkPolicy[];
  workloads: readonly Workload[];
}

/** `divert`: it should have a slice. With any other verdict it gets none, and loses the one that it has after `GRACE`. */
export type Verdict = 'divert' | 'starting' | 'unconfirmed' | 'direct';

export const GRACE: Readonly<Record<Verdict, number>> = {
  divert: Infinity,
  /** Its workloads are awake and have no Ready pod yet, so callers are better off held. */
  starting: 30 * MINUTE,
  /** Its workloads and its endpoints disagree, as they do for a moment whenever pods come or go. */
  unconfirmed: 10 * SECOND,
  direct: 0,
};

export interface ServiceState {
  service: Service;
  /** The workloads whose pods it selects. */
  behind: Workload[];
  /** Where callers can go now. */
  backends: Backend[];
  verdict: Verdict;
  /** The NetworkPolicy that the wakers would be a way round. Nothing is then held or forwarded. */
  guardedBy?: string;
  /** All of its namespace. */
  around: Objects;
}

/** Controllers add these to pods, so a Service may select by them although no template has them. */
const ADDED_LABELS = new Set([
  'statefulset.kubernetes.io/pod-name',
  'apps.kubernetes.io/pod-index',
  'controller-revision-hash',
  'pod-template-hash',
  'rollouts-pod-template-hash',
]);

/** Surveys the namespaces that have a sleep, a notice or a slice of ours, and those of `alsoIn`. */
export function survey(all: Objects, announced: ReadonlySet<string>, alsoIn: Iterable<string> = []): ServiceState[] {
  const namespaces = new Set([
    ...alsoIn,
    ...all.workloads.filter(({ sleep, uid }) => sleep !== undefined || announced.has(uid)).map(namespaceOf),
    ...all.slices.filter(({ ours }) => ours !== undefined).map(namespaceOf),
  ]);
  if (namespaces.size === 0) return [];
  const services = groupBy(all.services, namespaceOf);
  const slices = groupBy(all.slices, namespaceOf);
  const policies = groupBy(all.policies, namespaceOf);
  const workloads = groupBy(all.workloads, namespaceOf);
  return [...namespaces].flatMap((namespace) =>
    surveyNamespace(
      {
        services: services.get(namespace) ?? [],
        slices: slices.get(namespace) ?? [],
        policies: policies.get(namespace) ?? [],
        workloads: workloads.get(namespace) ?? [],
      },
      announced,
    ),
  );
}

function namespaceOf({ namespace }: { namespace: string }): string {
  return namespace;
}

function surveyNamespace(around: Objects, announced: ReadonlySet<string>): ServiceState[] {
  const workloadsBehind = finderAmong(around.workloads);
  const theirSlices = groupBy(
    around.slices.filter(({ ours }) => ours === undefined),
    ({ service }) => service,
  );
  return around.services.filter(canBeDiverted).map((service) => {
    const behind = workloadsBehind(service);
    const ready = backendsIn(theirSlices.get(service.name) ?? []);
    const guardedBy = guardOf(service, behind, around.policies);
    const verdict = guardedBy === undefined ? verdictOn(behind, ready.length > 0, announced) : 'direct';
    // The pods of a workload that has just been stopped are still listed, but would drop a new request.
    const areStopping = verdict === 'divert' && behind.every(({ isAsleep }) => isAsleep);
    return { service, behind, backends: areStopping ? [] : ready, verdict, guardedBy, around };
  });
}

function canBeDiverted({ families, ports, selector }: Service): boolean {
  return families.length > 0 && ports.length > 0 && Object.keys(selector).length > 0;
}

function verdictOn(behind: readonly Workload[], hasEndpoints: boolean, announced: ReadonlySet<string>): Verdict {
  const awake = behind.filter(({ isAsleep, uid }) => !isAsleep && !announced.has(uid));
  if (awake.some(({ ready }) => ready > 0)) return hasEndpoints ? 'direct' : 'unconfirmed';
  if (behind.some(({ uid, isDraining, sleep }) => announced.has(uid) || (isDraining && sleep))) return 'divert';
  if (hasEndpoints) return awake.length > 0 ? 'direct' : 'unconfirmed';
  if (behind.some(({ isAsleep, sleep }) => isAsleep && sleep)) return 'divert';
  return awake.length > 0 ? 'starting' : 'direct';
}

/** A workload is behind a Service that selects its pod template, or that it owns if it has no template. */
function finderAmong(workloads: readonly Workload[]): (service: Service) => Workload[] {
  const labelled = workloads.flatMap((workload) =>
    Object.entries(workload.podLabels ?? {}).map((label) => ({ label: label.join('='), workload })),
  );
  const byLabel = groupBy(labelled, ({ label }) => label);
  const withoutTemplate = new Map(workloads.filter(({ podLabels }) => !podLabels).map((one) => [one.uid, one]));
  return ({ selector, owners }) => {
    const wanted = Object.entries(selector).filter(([key]) => !ADDED_LABELS.has(key));
    const [fewest = []] = wanted
      .map((label) => byLabel.get(label.join('=')) ?? [])
      .toSorted((a, b) => a.length - b.length);
    const podName = selector['statefulset.kubernetes.io/pod-name'];
    const candidates =
      wanted.length === 0 && podName !== undefined
        ? workloads.filter(({ kind, name }) => kind === 'StatefulSet' && name === podName.replace(/-\d+$/, ''))
        : fewest.map(({ workload }) => workload);
    return [
      ...candidates.filter(({ podLabels }) => wanted.every(([key, value]) => podLabels?.[key] === value)),
      ...owners.flatMap((uid) => withoutTemplate.get(uid) ?? []),
    ];
  };
}

/** Where the labels of the pods are not known, any policy of the namespace may select them. */
function guardOf(
  service: Service,
  behind: readonly Workload[],
  policies: readonly NetworkPolicy[],
): string | undefined {
  if (service.isOptedIn) return undefined;
  return policies.find(({ podSelector }) => {
    const known = podSelector.filter(({ key }) => !ADDED_LABELS.has(key));
    return behind.some(({ podLabels }) => podLabels === undefined || matchesSelector(known, podLabels));
  })?.name;
}

/** Whether this address is a pod of the namespace that is on its way out. Its last connections should wake nothing. */
export function isTerminatingPod({ slices }: Objects, address: string): boolean {
  return slices.some(({ endpoints }) =>
    endpoints.some((one) => one.state === 'terminating' && one.address === address),
  );
}

/** The addresses of the namespace's own pods, as far as Services select them. */
export function podAddresses({ slices }: Objects): Set<string> {
  return new Set(slices.flatMap(({ ours, endpoints }) => (ours ? [] : endpoints.map(({ address }) => address))));
}
