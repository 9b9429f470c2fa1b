import { shortHash } from '../hash.ts';

/** Marks our EndpointSlices, which Kubernetes' own controller then leaves alone. */
export const MANAGED_BY = { key: 'endpointslice.kubernetes.io/managed-by', value: 'waker.kubetide.dev' } as const;
export const SERVICE_LABEL = 'kubernetes.io/service-name';

/** On a slice: the namespace of the wakers' Leases, and the workloads behind its Service as `Kind/name`. */
export const HOME_ANNOTATION = 'kubetide.dev/waker-namespace';
export const WORKLOADS_ANNOTATION = 'kubetide.dev/workloads';

/** On a Service whose pods a NetworkPolicy selects: `true` lets the wakers stand in for it all the same. */
export const OPT_IN_ANNOTATION = 'kubetide.dev/wake-through-network-policy';

/** On a Lease: `member` is a waker's sign of life, and `notice` a worker's word that workloads are about to stop. */
export const LEASE_LABEL = 'kubetide.dev/waker';
export const PORTS_ANNOTATION = 'kubetide.dev/ports';
export const STOPPING_ANNOTATION = 'kubetide.dev/stopping';

export type Family = 'IPv4' | 'IPv6';

export function familyOf(address: string): Family {
  return address.includes(':') ? 'IPv6' : 'IPv4';
}

export function sliceName(service: string, family: Family): string {
  return `${service}-kubetide-${family.toLowerCase()}`;
}

export function memberName(addresses: readonly string[]): string {
  return `kubetide-waker-${shortHash(addresses.join(), 7)}`;
}

/** The wakers number their wakes. Two who act at once choose the same name, so only one wake comes of it. */
export function wakeName(number: number): string {
  return `connect-${number}`;
}

export function numberOfWake(name: string): number | undefined {
  const digits = /^connect-(\d{1,15})$/.exec(name)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** For a cluster without Wake resources. */
export function wakeWorkflowId(namespace: string, number: number, cluster?: string): string {
  return `wake/${namespace}/${wakeName(number)}${cluster === undefined ? '' : `@${cluster}`}`;
}

/** Whether this workflow runs a wake that a waker placed in the namespace, as a resource or through Temporal. */
export function isWakersWake(workflow: string, namespace: string): boolean {
  const [type, where, name = ''] = workflow.split(/[/@]/);
  return type === 'wake' && where === namespace && numberOfWake(name) !== undefined;
}
