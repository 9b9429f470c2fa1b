import { Context } from '@temporalio/activity';
import * as z from 'zod';
import { idsIn, storedSet } from '../../domain/agents/adopt.ts';
import type { Ids } from '../../domain/agents/ids.ts';
import { reconcileAgentSchema } from '../../domain/agents/input.ts';
import type { PassMemory } from '../../domain/agents/memory.ts';
import type { AgentPlace, AgentTask, PassResult, ResolvedAgent } from '../../domain/agents/task.ts';
import type { RecordResult, RecordTask, StoredSet, WatchResult, WatchTask } from '../../domain/agents/task.ts';
import { isFailure, KubetideError, toFailure } from '../../domain/errors.ts';
import { checkNamespace } from '../../domain/limits.ts';
import { validate } from '../../domain/validate.ts';
import { resolveOneCluster } from '../../domain/where.ts';
import { askAgainIfOvertaken } from '../../domain/overtaken-query.ts';
import { passAgent } from '../../kube/agents/pass.ts';
import { readLive } from '../../kube/agents/reads.ts';
import { watchAgent } from '../../kube/agents/watch.ts';
import { revisionQuery } from '../../workflows/agents/messages.ts';
import { activity, type Attempt } from '../support/attempt.ts';
import { installOf, type Dependencies } from '../support/dependencies.ts';
import { ownWorkflow, retryAnyway } from '../support/long-running.ts';
import { readRecord, writeRecord } from '../../kube/agents/record.ts';
import { createAgentRolloutActivities, type AgentRolloutActivities } from './rollout.ts';
import { createAgentWaitActivities, type AgentWaitActivities } from './wait.ts';
import { now } from '../../kube/clock.ts';
import type { WatchActivity } from '../watch/watches.ts';

export interface AgentActivities extends AgentRolloutActivities, AgentWaitActivities {
  /** Checks the input of `reconcileAgent`. */
  resolveAgent: (input: unknown) => Promise<ResolvedAgent>;
  /** Only runs of the first release ask for this. */
  readInstances: (agent: AgentPlace) => Promise<Ids>;
  /** Undefined if the cluster knows nothing of the agent, or, with `isOptional`, if what it has makes no sense. */
  readStoredSet: (agent: AgentPlace & { isOptional?: boolean }) => Promise<StoredSet | undefined>;
  recordAgent: (task: RecordTask) => Promise<RecordResult>;
  /**
   * Makes the cluster agree with the set. It fails, to be retried, for anything but a final refusal. An attempt that
   * comes late does nothing if the workflow has a newer set by then.
   */
  reconcileInstances: (task: AgentTask) => Promise<PassResult | 'superseded'>;
  watchInstances: WatchActivity<WatchTask, WatchResult>;
}

const LATE = 2000;

const memorySchema: z.ZodType<PassMemory> = z.object({
  replaced: z.record(z.string(), z.number()),
  plans: z.record(z.string(), z.object({ run: z.string(), reruns: z.number() })),
  newcomers: z.string().optional(),
  isShortOfRoom: z.boolean().optional(),
});

export function createAgentActivities(dependencies: Dependencies): AgentActivities {
  const { clusters, settings, log, watches } = dependencies;
  const cap = settings.maxAgentInstances;

  async function pass(task: AgentTask, call: Attempt): Promise<PassResult> {
    checkNamespace(settings, task.namespace);
    const context = Context.current();
    const memory = memorySchema.safeParse(context.info.heartbeatDetails).data ?? task.memory;
    const onFailure = (learnt: PassMemory): void => context.heartbeat(learnt);
    return passAgent(clusters.get(task.context), { ...task, memory }, { cap, call, log, onFailure });
  }

  async function read(agent: AgentPlace, call: Attempt): Promise<StoredSet | undefined> {
    const { api } = clusters.get(agent.context);
    return storedSet(...(await Promise.all([readRecord(api, agent, call), readLive(api, agent, call)])));
  }

  async function record(task: RecordTask, call: Attempt): Promise<RecordResult> {
    checkNamespace(settings, task.namespace);
    return writeRecord(clusters.get(task.context), task, installOf(dependencies), call);
  }

  async function watch(task: WatchTask, { signal }: Pick<Attempt, 'signal'>): Promise<WatchResult> {
    try {
      return await watchAgent(clusters.get(task.context), task, cap, signal);
    } catch (error) {
      return error instanceof KubetideError && !task.isBlind ? { blind: toFailure(error) } : retryAnyway(error);
    }
  }

  return {
    ...createAgentRolloutActivities(dependencies),
    ...createAgentWaitActivities(dependencies),
    resolveAgent: activity((input) => {
      const { namespace, agent, ...where } = validate(reconcileAgentSchema, input ?? {});
      checkNamespace(settings, namespace);
      return { cluster: resolveOneCluster(clusters.directory(), where), namespace, agent, cap };
    }),
    readInstances: activity(async (agent, attempt) =>
      idsIn(await readLive(clusters.get(agent.context).api, agent, attempt)),
    ),
    readStoredSet: activity((agent, attempt) =>
      read(agent, attempt).catch((error: unknown) => {
        if (!agent.isOptional) throw error;
        return isFailure(error, 'Ambiguous') || isFailure(error, 'LimitExceeded') ? undefined : retryAnyway(error);
      }),
    ),
    recordAgent: activity((task, attempt) => record(task, attempt).catch(retryAnyway)),
    reconcileInstances: activity(async (task, attempt) =>
      (await isSuperseded(task)) ? 'superseded' : pass(task, attempt).catch(retryAnyway),
    ),
    // Without a digest to compare with, a watch reports at once.
    watchInstances: watches.activity(watch, (task, attempt) => watch({ ...task, digest: undefined }, attempt)),
  };
}

/** After an outage, an old attempt and the news of a newer set reach the worker together. The old one must not win. */
async function isSuperseded({ revision }: AgentTask): Promise<boolean> {
  if (now() - Context.current().info.scheduledTimestampMs < LATE) return false;
  return (await askAgainIfOvertaken(() => ownWorkflow().query(revisionQuery))) !== revision;
}
