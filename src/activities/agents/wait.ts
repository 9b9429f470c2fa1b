import { activityInfo, getClient } from '@temporalio/activity';
import { ApplicationFailure, WithStartWorkflowOperation, WorkflowUpdateFailedError } from '@temporalio/client';
import type { InstancesMessage, InstancesResult, Verb } from '../../domain/agents/change.ts';
import type { AgentPlace } from '../../domain/agents/task.ts';
import type { WaitResult, WaitTask } from '../../domain/agents/wait.ts';
import { checkNamespace } from '../../domain/limits.ts';
import { waitForChange } from '../../kube/agents/wait.ts';
import { instancesUpdates } from '../../workflows/agents/messages.ts';
import { activity } from '../support/attempt.ts';
import type { Dependencies } from '../support/dependencies.ts';
import { runningAgent, startOptions } from './agent-workflow.ts';
import { toLocalTime } from '../../kube/clock.ts';

export interface AgentWaitActivities {
  /** Sends an update to an agent's workflow, which it starts if need be. A retry does not make the change again. */
  sendInstances: (task: AgentPlace & { verb: Verb; message: InstancesMessage }) => Promise<InstancesResult>;
  /** Reads only the cluster, so any number can wait on one agent. */
  awaitInstances: (task: WaitTask) => Promise<WaitResult>;
}

export function createAgentWaitActivities({ clusters, settings }: Dependencies): AgentWaitActivities {
  return {
    sendInstances: activity(async ({ verb, message, ...place }, { signal }) => {
      const { workflowExecution, activityId } = activityInfo();
      const start = startOptions(place, settings.taskQueue, { by: message.by, reason: message.reason });
      const client = getClient();
      const send = (): Promise<InstancesResult> =>
        client.workflow.executeUpdateWithStart(instancesUpdates[verb], {
          args: [message],
          updateId: `${workflowExecution?.runId}/${activityId}`,
          startWorkflowOperation: new WithStartWorkflowOperation('reconcileAgent', start),
        });
      return client.withAbortSignal(signal, send).catch((error: unknown) => {
        throw error instanceof WorkflowUpdateFailedError && error.cause instanceof ApplicationFailure
          ? error.cause
          : error;
      });
    }),
    awaitInstances: activity((task, attempt) => {
      checkNamespace(settings, task.namespace);
      return waitForChange(
        clusters.get(task.context),
        { ...task, deadline: toLocalTime(task.deadline) },
        runningAgent(task).ask,
        attempt,
      );
    }),
  };
}
