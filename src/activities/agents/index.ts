import { Context } from '@temporalio/activity';
import * as z from 'zod';
import { idsIn } from '../../domain/agents/adopt.ts';
import type { Ids } from '../../domain/agents/ids.ts';
import { reconcileAgentSchema } from '../../domain/agents/input.ts';
import type { PassMemory } from '../../domain/agents/memory.ts';
import type { AgentPlace, AgentTask, PassResult, ResolvedAgent } from '../../domain/agents/task.ts';
import type { WatchResult, WatchTask } from '../../domain/agents/task.ts';
import { KubetideError, toFailure } from '../../domain/errors.ts';
import { checkNamespace } from '../../domain/limits.ts';
import { validate } from '../../domain/validate.ts';
import { resolveOneCluster } from '../../domain/where.ts';
import { passAgent } from '../../kube/agents/pass.ts';
import { readLive } from '../../kube/agents/reads.ts';
import { watchAgent } from '../../kube/agents/watch.ts';
import { revisionQuery } from '../../workflows/agents/messages.ts';
import { activity, type Attempt } from '../support/attempt.ts';
import type { Dependencies } from '../support/dependencies.ts';
import { ownWorkflow, retryAnyway } from '../support/long-running.ts';

export interface AgentActivities {
  /** Checks the input of `reconcileAgent`. */
  resolveAgent: (input: unknown) => Promise<ResolvedAgent>;
  readInstances: (agent: AgentPlace) => Promise<Ids>;
  /**
   * Makes the cluster agree with the set. It fails, to be retried, for anything but a final refusal. An attempt that
   * comes late does nothing if the workflow has a newer set by then.
   */
  reconcileInstances: (task: AgentTask) => Promise<PassResult | 'superseded'>;
  watchInstances: (task: WatchTask) => Promise<WatchResult>;
}

const LATE = 2000;

const memorySchema: z.ZodType<PassMemory> = z.object({
  replaced: z.record(z.string(), z.number()),
  plans: z.record(z.string(), z.object({ run: z.string(), reruns: z.number() })),
});

export function createAgentActivities({ clusters, settings, log }: Dependencies): AgentActivities {
  const cap = settings.maxAgentInstances;

  async function pass(task: AgentTask, call: Attempt): Promise<PassResult> {
    checkNamespace(settings, task.namespace);
    const context = Context.current();
    const memory = memorySchema.safeParse(context.info.heartbeatDetails).data ?? task.memory;
    const onFailure = (learnt: PassMemory): void => context.heartbeat(learnt);
    return passAgent(clusters.get(task.context), { ...task, memory }, { cap, call, log, onFailure });
  }

  return {
    resolveAgent: activity((input) => {
      const { namespace, agent, ...where } = validate(reconcileAgentSchema, input ?? {});
      checkNamespace(settings, namespace);
      return { cluster: resolveOneCluster(clusters.directory(), where), namespace, agent, cap };
    }),
    readInstances: activity(async (agent, attempt) =>
      idsIn(await readLive(clusters.get(agent.context).api, agent, attempt)),
    ),
    reconcileInstances: activity(async (task, attempt) =>
      (await isSuperseded(task)) ? 'superseded' : pass(task, attempt).catch(retryAnyway),
    ),
    watchInstances: activity(async (task, { signal }) => {
      try {
        return await clusters.get(task.context).observe(signal, (observer) => watchAgent(observer, task, cap, signal));
      } catch (error) {
        return error instanceof KubetideError && !task.isBlind ? { blind: toFailure(error) } : retryAnyway(error);
      }
    }),
  };
}

/** After an outage, an old attempt and the news of a newer set reach the worker together. The old one must not win. */
async function isSuperseded({ revision }: AgentTask): Promise<boolean> {
  if (Date.now() - Context.current().info.scheduledTimestampMs < LATE) return false;
  return (await ownWorkflow().query(revisionQuery)) !== revision;
}
