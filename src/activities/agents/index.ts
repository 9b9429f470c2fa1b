import { setTimeout as delay } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import * as z from 'zod';
import { idsIn } from '../../domain/agents/adopt.ts';
import { withHashes, type Ids } from '../../domain/agents/ids.ts';
import { reconcileAgentSchema } from '../../domain/agents/input.ts';
import type { Memory } from '../../domain/agents/memory.ts';
import type { AgentName } from '../../domain/agents/names.ts';
import { fingerprintOf, hasWork, planFor } from '../../domain/agents/plan.ts';
import { digestOf, reportOf, type Report } from '../../domain/agents/report.ts';
import { KubetideError, toFailure, type Failure } from '../../domain/errors.ts';
import { checkNamespace } from '../../domain/limits.ts';
import { validate } from '../../domain/validate.ts';
import { resolveOneCluster, type ClusterRef } from '../../domain/where.ts';
import { execute } from '../../kube/agents/writes.ts';
import { findNow, findWatched } from '../../kube/agents/reads.ts';
import type { Observer } from '../../kube/client/observer.ts';
import { activity, type Attempt } from '../support/attempt.ts';
import type { Dependencies } from '../support/dependencies.ts';
import { ownWorkflow, retryAnyway } from '../support/long-running.ts';
import { revisionQuery } from '../../workflows/agents/messages.ts';

export interface ResolvedAgent extends AgentName {
  cluster: ClusterRef;
  /** The worker's cap on the size of a set. */
  cap: number;
}

export interface AgentTask extends AgentName {
  context: string;
  ids: Ids;
  /** Tells this request for a pass from later ones of the same run. */
  revision: number;
  memory: Memory;
}

export interface Sighting {
  report: Report;
  digest: string;
}

export interface Pass extends Sighting {
  /** A write that is not worth repeating while the work has this fingerprint. */
  refusal?: Failure & { fingerprint: string };
  warnings: Failure[];
}

interface Watch extends AgentTask {
  /** What the workflow knows: the digest of its report, and whether it has heard that the watch is broken. */
  digest?: string;
  isBlind: boolean;
  /** Which work is no reason to return: that with this fingerprint, or `all`. */
  ignore?: string;
}

type Watched = (Sighting & { hasDrifted: boolean }) | { blind: Failure };

export interface AgentActivities {
  /** Checks the input of `reconcileAgent`. */
  resolveAgent: (input: unknown) => Promise<ResolvedAgent>;
  readInstances: (agent: AgentName & { context: string }) => Promise<Ids>;
  /**
   * Makes the cluster agree with the set. It fails, to be retried, for anything but a final refusal. An attempt that
   * comes late does nothing if the workflow has a newer set by then.
   */
  reconcileInstances: (task: AgentTask) => Promise<Pass | 'superseded'>;
  /** Returns when there is work to do, or something new to report. It writes nothing. */
  watchInstances: (watch: Watch) => Promise<Watched>;
}

/** A watch lags behind the pass before it, so what it shows must last this long to count. */
const SETTLE = 200;
const LATE = 2000;

const retriedSchema: z.ZodType<Memory> = z.object({
  replaced: z.record(z.string(), z.number()),
  plans: z.record(z.string(), z.object({ run: z.string(), reruns: z.number() })),
});

export function createAgentActivities({ clusters, settings, log }: Dependencies): AgentActivities {
  const cap = settings.maxAgentInstances;

  async function reconcile({ context, ids, ...task }: AgentTask, attempt: Attempt): Promise<Pass> {
    checkNamespace(settings, task.namespace);
    const cluster = clusters.get(context);
    const wanted = withHashes(ids);
    const warnings: Failure[] = [];
    // A second round makes the successors of the pods that the first has taken away.
    let memory = retriedSchema.safeParse(Context.current().info.heartbeatDetails).data ?? task.memory;
    for (let round = 1; ; round++) {
      const before = {
        ...task,
        wanted,
        memory,
        cap,
        found: await findNow(cluster.api, task, attempt),
        now: Date.now(),
      };
      const plan = planFor(before);
      const { situation, failures, ...done } = await execute(cluster, before, plan, attempt);
      const passing = failures.find(({ retryable }) => retryable);
      if (passing !== undefined) {
        // The next attempt takes it from there, or one pod that cannot be written would stop every back-off growing.
        Context.current().heartbeat(situation.memory);
        throw passing;
      }
      if (hasWork(plan)) {
        const subject = { cluster: context, agent: `${task.namespace}/${task.agent}`, instances: ids.length };
        if (failures[0]) log.warn('An agent cannot have its pods', { ...subject, cause: failures[0].message });
        else log.info("An agent's pods changed", subject);
      }
      warnings.push(...done.warnings);
      memory = situation.memory;
      if (round === 1 && plan.replacements.length > 0 && failures.length === 0) continue;
      const left = hasWork(plan) ? planFor(situation) : plan;
      const refusal = failures[0] && { ...toFailure(failures[0]), fingerprint: fingerprintOf(left) };
      const report = reportOf(situation, left);
      return { report, digest: digestOf(report), refusal, warnings };
    }
  }

  async function watch(input: Watch, observer: Observer, signal: AbortSignal): Promise<Watched> {
    const { ids, ignore, isBlind } = input;
    // The next pass often comes first, and then this watch has cost nothing.
    await delay(SETTLE, undefined, { signal });
    const wanted = withHashes(ids);
    // Each return sends the set through the history again, so a large one reports less often.
    const earliestNews = Date.now() + ids.length;
    for (let hasLasted = false; ;) {
      const situation = { ...input, wanted, cap, found: await findWatched(observer, input), now: Date.now() };
      const plan = planFor(situation);
      const report = reportOf(situation, plan);
      const digest = digestOf(report);
      const hasDrifted = hasWork(plan) && ignore !== 'all' && ignore !== fingerprintOf(plan);
      const isNews = isBlind || digest !== input.digest;
      const matters = hasDrifted || (isNews && situation.now >= earliestNews);
      if (matters && hasLasted) return { report, digest, hasDrifted };
      hasLasted = matters;
      if (!matters) await observer.nextChange(Math.min(plan.dueAt, isNews ? earliestNews : Infinity));
      await delay(SETTLE, undefined, { signal });
    }
  }

  return {
    resolveAgent: activity((input) => {
      const { namespace, agent, ...where } = validate(reconcileAgentSchema, input ?? {});
      checkNamespace(settings, namespace);
      return { cluster: resolveOneCluster(clusters.directory(), where), namespace, agent, cap };
    }),
    readInstances: activity(async (agent, attempt) =>
      idsIn(await findNow(clusters.get(agent.context).api, agent, attempt)),
    ),
    reconcileInstances: activity(async (task, attempt) =>
      (await isSuperseded(task)) ? 'superseded' : reconcile(task, attempt).catch(retryAnyway),
    ),
    watchInstances: activity(async (input, { signal }) => {
      try {
        return await clusters.get(input.context).observe(signal, (observer) => watch(input, observer, signal));
      } catch (error) {
        return error instanceof KubetideError && !input.isBlind ? { blind: toFailure(error) } : retryAnyway(error);
      }
    }),
  };
}

/** After an outage, an old attempt and the news of a newer set reach the worker together. The old one must not win. */
async function isSuperseded({ revision }: AgentTask): Promise<boolean> {
  if (Date.now() - Context.current().info.scheduledTimestampMs < LATE) return false;
  return (await ownWorkflow().query(revisionQuery)) !== revision;
}
