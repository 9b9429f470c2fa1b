import { KubetideError } from '../errors.ts';
import { RESOURCE_LIMITS } from './limits.ts';
import { isChange, type OwnResource } from './resource.ts';

/** The resources that are past their namespace's limit. Those that run keep their places, and the others come in the order of their arrival. */
export function overQuota(resources: readonly OwnResource[]): Set<OwnResource> {
  const counted = resources.filter(
    (resource) => resource.namespace !== undefined && !(isChange(resource) && resource.status.finished),
  );
  const used = new Map<string, number>();
  const over = counted.toSorted(byRank).filter((resource) => {
    const key = `${resource.namespace} ${isChange(resource)}`;
    const count = (used.get(key) ?? 0) + 1;
    used.set(key, count);
    return count > limitOf(resource);
  });
  return new Set(over);
}

export function quotaRefusal(resource: OwnResource): KubetideError {
  const what = isChange(resource) ? 'unfinished Resizes and Wakes' : 'policies';
  return new KubetideError('LimitExceeded', `a namespace may have ${limitOf(resource)} ${what}, and this one is full`);
}

function limitOf(resource: OwnResource): number {
  return isChange(resource) ? RESOURCE_LIMITS.changesPerNamespace : RESOURCE_LIMITS.policiesPerNamespace;
}

function byRank(a: OwnResource, b: OwnResource): number {
  const waits = ({ status }: OwnResource): number => Number(status.accepted === undefined);
  return waits(a) - waits(b) || a.createdAt - b.createdAt;
}
