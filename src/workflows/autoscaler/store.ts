import type { AutoscalerOperations } from '../../activities/autoscaler/index.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { Where } from '../../domain/where.ts';
import { locally, promptly } from '../support/calls.ts';
import { workflow } from '../support/failures.ts';

export type Operation = keyof AutoscalerOperations;
export type RequestOf<Name extends Operation> = Parameters<AutoscalerOperations[Name]>[0]['request'];
export type ResultOf<Name extends Operation> = Awaited<ReturnType<AutoscalerOperations[Name]>>;

const SUMMARIES: Readonly<Record<Operation, string>> = {
  listAutoscalers: 'List autoscalers',
  autoscalerExists: 'Check that an autoscaler exists',
  getAutoscaler: 'Get an autoscaler',
  fetchAutoscaler: 'Fetch an autoscaler by its uuid',
  storeAutoscaler: 'Create or update an autoscaler',
  updateAutoscaler: 'Update an autoscaler',
  deleteAutoscaler: 'Delete an autoscaler',
  explainAutoscaler: 'Explain an autoscaler',
  fetchBcsDeployment: 'Fetch a BCS deployment',
  fetchBcsApplication: 'Fetch a BCS application',
  listBcsTaskGroups: 'List BCS task groups',
};

/** Runs one operation of the autoscalers' store. The activity checks the `request`. */
export const autoscalerStore = workflow(
  async (input?: Where & { operation: Operation; request?: unknown }): Promise<unknown> => {
    const { operation, request = {}, ...where } = input ?? {};
    if (operation === undefined || !Object.hasOwn(SUMMARIES, operation)) {
      throw new KubetideError('InvalidInput', `operation: must be one of ${Object.keys(SUMMARIES).join(', ')}`);
    }
    const cluster = await locally('Find the cluster').resolveCluster(where);
    const activities: Record<Operation, Unchecked['run']> = promptly(cluster, SUMMARIES[operation]);
    return activities[operation]({ context: cluster.context, request });
  },
);

/** Declared as a method, so that an activity with a narrower request fits it. */
interface Unchecked {
  run(input: { context: string; request: unknown }): Promise<unknown>;
}
