import { setTimeout as delay } from 'node:timers/promises';
import type { Kubetide } from '../../../client.ts';
import type { Attribution } from '../../../domain/attribution.ts';
import { isFailure, messageOf } from '../../../domain/errors.ts';
import { ledgersOf, type Group } from '../../../domain/holds/group.ts';
import type { PolicyStatus } from '../../../domain/policy/state.ts';
import { withWorker } from '../../connect.ts';
import { warn } from '../../render/output.ts';

/** How long a Temporal that has answered gets for the rest, before the sizes are put back without it. */
const OWNERS_TIME = 20_000;

/** Pauses the policies and reverts the changes that hold these groups, so that they do not hold them again. It never fails. */
export async function stopOwners(groups: readonly Group[], who: Attribution): Promise<string[]> {
  const holds = groups.flatMap(ledgersOf).flatMap((ledger) => ledger.holds);
  // A change's hold is named after its workflow, and a policy's after a window.
  const owners = new Map(
    holds.flatMap(({ id, owner }) => (owner ? [[owner.workflow, id === owner.workflow] as const] : [])),
  );
  const done: string[] = [];
  const stop = async (kubetide: Kubetide, id: string, isChange: boolean): Promise<void> => {
    try {
      if (isChange) await kubetide.changes.revert(id, who);
      else await pause(kubetide, id, who);
      done.push(isChange ? `${id} reverted` : `${id} paused; "kubetide resume ${id}" lets it hold again`);
    } catch (error) {
      if (!isFailure(error, 'NotFound') && !isFailure(error, 'Conflict')) throw error;
    }
  };
  if (owners.size === 0) return done;
  await withWorker((kubetide) =>
    kubetide.workflows.temporal.withDeadline(Date.now() + OWNERS_TIME, () =>
      Promise.all([...owners].map(([id, isChange]) => stop(kubetide, id, isChange))),
    ),
  ).catch((error: unknown) => {
    warn(`the owners were not stopped (${messageOf(error)}); a policy that is running holds again until you pause it`);
  });
  return done;
}

/** Returns once no pass from before the pause is still placing holds. */
async function pause({ workflows }: Kubetide, id: string, who: Attribution): Promise<void> {
  let { settled } = await workflows.update<PolicyStatus>(id, 'pause', who);
  for (const deadline = Date.now() + OWNERS_TIME / 2; !settled && Date.now() < deadline;) {
    await delay(100);
    ({ settled } = await workflows.status<PolicyStatus>(id));
  }
}
