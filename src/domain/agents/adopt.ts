import { KubetideError } from '../errors.ts';
import type { AgentObjects } from './objects.ts';
import { toIds, withHashes, type Ids } from './ids.ts';
import { holdsExactly, readList } from './kudo.ts';

/** The set that the cluster has. Throws `Ambiguous` rather than guess, since an id that is missed loses its pod. */
export function idsIn({ instances, pods }: AgentObjects): Ids {
  if (instances.length === 0) {
    const live = pods.filter(({ state }) => state !== 'terminating');
    return toIds(live.map(({ id, name }) => id ?? unknown(`the id of pod ${name} is unknown`)));
  }
  return toIds(
    instances.flatMap(({ name, parameters }) => {
      const ids = readList(parameters.origInstances) ?? [];
      return holdsExactly(parameters, withHashes(ids))
        ? ids
        : unknown(`the instances and origInstances of Instance ${name} do not match`);
    }),
  );
}

/** Whether nothing is left to scale down. */
export function isAtZero({ instances, pods }: AgentObjects): boolean {
  return pods.length === 0 && instances.every(({ parameters }) => holdsExactly(parameters, []));
}

function unknown(cause: string): never {
  throw new KubetideError('Ambiguous', `${cause}: give the whole set`);
}
