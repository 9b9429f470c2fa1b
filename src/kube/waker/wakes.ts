// Places the wakers' wakes as Wake resources.
import { isFailure, KubetideError } from '../../domain/errors.ts';
import { toIso } from '../../domain/instant.ts';
import { answerOf } from '../../domain/resources/answer.ts';
import { resourceOfWorkflow } from '../../domain/resources/names.ts';
import { endingAt } from '../../domain/resources/request.ts';
import { isChange, type ChangeResource } from '../../domain/resources/resource.ts';
import { numberOfWake, wakeName } from '../../domain/waker/names.ts';
import { endOfWake, isCurrentWake, type Wakes } from '../../domain/waker/wake.ts';
import type { Cluster } from '../client/cluster.ts';
import { readResource } from '../resources/objects.ts';
import { createChange, editChange, listPermitted } from '../resources/requests.ts';

const URGENT = { priority: 'urgent' } as const;

export function resourceWakes(cluster: Cluster): Wakes {
  return {
    start: async ({ namespace, until, reason }) => {
      const { number, wake } = await newestWake(cluster, namespace);
      if (wake !== undefined && isCurrentWake(wake, Date.now())) return checkRuns(wake);
      const spec = { until: toIso(until), reason };
      await createChange(cluster, { kind: 'Wake', namespace, name: wakeName(number + 1), spec }, URGENT).catch(
        unlessAnotherWasFirst,
      );
    },

    extend: async (workflow, { namespace, until, reason }) => {
      const name = resourceOfWorkflow(workflow)?.name;
      const wake = name && (await readResource(cluster, { kind: 'Wake', namespace, name }, URGENT));
      if (!wake || !isChange(wake)) throw new KubetideError('NotFound', `no Wake in ${namespace} runs as ${workflow}`);
      if (endOfWake(wake) >= until) return;
      await editChange(cluster, wake, { ...endingAt(wake, until), reason }, URGENT).catch(unlessAnotherWasFirst);
    },
  };
}

async function newestWake(cluster: Cluster, namespace: string): Promise<{ number: number; wake?: ChangeResource }> {
  const numbered = (await listPermitted(cluster, ['Wake'], namespace))
    .filter(isChange)
    .map((wake) => ({ wake, number: numberOfWake(wake.name) ?? 0 }));
  return numbered.filter(({ number }) => number > 0).toSorted((a, b) => b.number - a.number)[0] ?? { number: 0 };
}

function checkRuns(wake: ChangeResource): void {
  const answer = answerOf(wake);
  const hasWorkerSeenIt = wake.status.observedGeneration === wake.generation;
  if (hasWorkerSeenIt && 'failure' in answer)
    throw new KubetideError(answer.failure.type, `the Wake ${wake.name}: ${answer.failure.message}`);
}

function unlessAnotherWasFirst(error: unknown): void {
  if (!isFailure(error, 'Conflict')) throw error;
}
