// What anyone with access to Temporal can do to a running workflow, each cluster's sweeper and watch included.
import { randomUUID } from 'node:crypto';
import type { Client, WorkflowHandle } from '@temporalio/client';
import { messageOf } from '../../../src/domain/errors.ts';
import { CLUSTERS } from '../fleet.ts';
import { doubt, type Owner } from '../model/holds.ts';
import type { Random } from '../random.ts';
import type { Fault } from '../scene.ts';

const REASON = 'injected by the fault suite';
const CALL_TIME = 3000;

export const WORKFLOW_FAULTS: Record<string, Fault> = {
  terminated: onRunningWorkflow('terminate', (handle) => handle.terminate(REASON)),
  cancelled: onRunningWorkflow('cancel', (handle) => handle.cancel()),

  reset: onRunningWorkflow('reset', async (handle, temporal, random) => {
    const { events } = await handle.fetchHistory();
    const tasks = events!.filter((event) => event.workflowTaskCompletedEventAttributes);
    if (tasks.length === 0) throw new Error('it has not run yet');
    await temporal.workflowService.resetWorkflowExecution({
      namespace: temporal.options.namespace,
      workflowExecution: { workflowId: handle.workflowId },
      workflowTaskFinishEventId: random.pick(tasks).eventId,
      reason: REASON,
      requestId: randomUUID(),
    });
  }),
};

type Act = (handle: WorkflowHandle, temporal: Client, random: Random) => Promise<unknown>;

function onRunningWorkflow(verb: string, act: Act): Fault {
  return async ({ stage, model, journal }, random) => {
    const { workflows } = stage.client;
    const { temporal } = workflows;
    try {
      return await temporal.withDeadline(Date.now() + CALL_TIME, async () => {
        const running = await workflows.running();
        const workflowOf = ({ id }: Owner) => running.find((one) => one.startsWith(id));
        const holding = model.owners.filter(
          (one) => !one.isSpared && workflowOf(one) && one.current.some(({ until }) => until > Date.now()),
        );
        const owner = random.chance(0.25) ? undefined : random.pick(holding);
        const id = (owner && workflowOf(owner)) ?? `${random.pick(['sweep', 'watch'])}/${random.pick(CLUSTERS)}`;
        if (!(await workflows.isRunning(id))) return false;
        if (owner !== undefined) doubt(Object.assign(owner, verb === 'reset' && { wasReset: true }));
        journal.note(`${id}: ${verb}`, owner === undefined);
        await act(temporal.workflow.getHandle(id), temporal, random);
        return true;
      });
    } catch (error) {
      journal.note(`no ${verb}: ${messageOf(error)}`);
      return false;
    }
  };
}
