// Places the wakers' wakes through Temporal, for a cluster without Wake resources.
import { KubetideError } from '../../domain/errors.ts';
import { toIso } from '../../domain/instant.ts';
import { wakeWorkflowId } from '../../domain/waker/names.ts';
import type { Wakes } from '../../domain/waker/wake.ts';
import type { Changes } from '../changes/index.ts';

const BY = 'kubetide waker';

/** A wake that has ended runs on until its last order is asleep, so the next may need another id. */
const NUMBERS = [1, 2, 3, 4];

/** `cluster` is the workers' name for the wakers' cluster. By default it is their current context. */
export function temporalWakes(changes: Changes, cluster?: string): Wakes {
  const idsIn = (namespace: string): string[] => NUMBERS.map((number) => wakeWorkflowId(namespace, number, cluster));
  return {
    start: async ({ namespace, until, reason }) => {
      for (const id of idsIn(namespace)) {
        const { ended } = await changes.wake({ cluster, namespace, until: toIso(until), by: BY, reason }, { id });
        if (ended === undefined) return;
      }
      throw new KubetideError('Conflict', `the earlier wakes of ${namespace} have not finished`);
    },

    // The id comes from a ledger, which could name the wake of another cluster.
    extend: async (workflow, { namespace, until, reason }) => {
      if (!idsIn(namespace).includes(workflow)) throw new KubetideError('NotFound', `${workflow} is not this waker's`);
      await changes.extend(workflow, { until: toIso(until), by: BY, reason });
    },
  };
}
