import { rolloutSchema } from '../../domain/agents/input.ts';
import { nextStep, type BatchTask, type RolloutStep } from '../../domain/agents/rollout.ts';
import type { AgentPlace } from '../../domain/agents/task.ts';
import type { Attribution } from '../../domain/attribution.ts';
import { parseDuration } from '../../domain/duration.ts';
import { checkNamespace } from '../../domain/limits.ts';
import { validate } from '../../domain/validate.ts';
import { resolveOneCluster, type ClusterRef } from '../../domain/where.ts';
import { readLive } from '../../kube/agents/reads.ts';
import { replacePods } from '../../kube/agents/rollout.ts';
import { activity } from '../support/attempt.ts';
import type { Dependencies } from '../support/dependencies.ts';
import { runningAgent } from './agent-workflow.ts';
import { toLocalTime } from '../../kube/clock.ts';

/** Durations are in milliseconds. */
export interface ResolvedRollout {
  cluster: ClusterRef;
  place: AgentPlace;
  who: Attribution;
  batchSize: number;
  minReady: number;
  readyTimeout: number;
}

export interface AgentRolloutActivities {
  /** Checks the input of `rollOutAgent`. */
  resolveRollout: (input: unknown) => Promise<ResolvedRollout>;
  planRollout: (task: AgentPlace & { batchSize: number }) => Promise<RolloutStep>;
  /** `problem` says why the rollout must stop. A retry deletes no pod but those of the batch. */
  replaceAgentPods: (task: BatchTask) => Promise<{ problem?: string }>;
}

export function createAgentRolloutActivities({ clusters, settings }: Dependencies): AgentRolloutActivities {
  return {
    resolveRollout: activity((input) => {
      const { namespace, agent, by, reason, batchSize, minReady, readyTimeout, ...where } = validate(
        rolloutSchema,
        input ?? {},
      );
      checkNamespace(settings, namespace);
      const cluster = resolveOneCluster(clusters.directory(), where);
      const times = { minReady: parseDuration(minReady), readyTimeout: parseDuration(readyTimeout) };
      return {
        cluster,
        place: { context: cluster.context, namespace, agent },
        who: { by, reason },
        batchSize,
        ...times,
      };
    }),
    planRollout: activity(async (task, attempt) =>
      nextStep(await readLive(clusters.get(task.context).api, task, attempt), task.batchSize),
    ),
    replaceAgentPods: activity(async (task, attempt) => {
      checkNamespace(settings, task.namespace);
      const local = { ...task, deadline: toLocalTime(task.deadline) };
      return { problem: await replacePods(clusters.get(task.context), local, runningAgent(task), attempt) };
    }),
  };
}
