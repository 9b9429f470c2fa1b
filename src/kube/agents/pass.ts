import { withHashes } from '../../domain/agents/ids.ts';
import type { PassMemory } from '../../domain/agents/memory.ts';
import { fingerprintOf, hasWork, planFor } from '../../domain/agents/plan.ts';
import { reportOf, withDigest } from '../../domain/agents/report.ts';
import type { AgentTask, PassResult } from '../../domain/agents/task.ts';
import { toFailure, type Failure } from '../../domain/errors.ts';
import type { Log } from '../../domain/log.ts';
import type { Call } from '../client/api.ts';
import type { Cluster } from '../client/cluster.ts';
import { readLive } from './reads.ts';
import { deleteClaims } from './claims.ts';
import { execute, warnOfBudgets } from './writes.ts';

interface PassOptions {
  cap: number;
  call: Call;
  log: Log;
  /** Hands the memory to the next attempt, or one pod that cannot be written would stop every back-off growing. */
  onFailure: (memory: PassMemory) => void;
}

/** Reads an agent's objects, plans, and writes. It throws any failure that is worth retrying. */
export async function passAgent(cluster: Cluster, task: AgentTask, options: PassOptions): Promise<PassResult> {
  const { cap, call, log, onFailure } = options;
  const wanted = withHashes(task.ids, task.settings);
  const warnings: Failure[] = [];
  let { memory } = task;
  for (let round = 1; ; round++) {
    const before = { ...task, wanted, memory, cap, objects: await readLive(cluster.api, task, call), now: Date.now() };
    const plan = planFor(before);
    const { input, failures, ...done } = await execute(cluster, before, plan, call);
    memory = input.memory;
    const { claimsToDelete = [] } = task;
    // The pods of an agent that is blocked stay, and need their volumes.
    const deletesClaims = claimsToDelete.length > 0 && (plan.obstacle?.type ?? 'NotFound') === 'NotFound';
    if (deletesClaims) await deleteClaims(cluster.api, task, claimsToDelete, call);
    warnOfBudgets(cluster, input);
    const retryable = failures.find((failure) => failure.retryable);
    if (retryable !== undefined) {
      onFailure(memory);
      throw retryable;
    }
    if (hasWork(plan)) {
      const subject = { cluster: task.context, agent: `${task.namespace}/${task.agent}`, instances: wanted.length };
      if (failures[0]) log.warn('An agent cannot have its pods', { ...subject, cause: failures[0].message });
      else log.info("An agent's pods changed", subject);
    }
    warnings.push(...done.warnings);
    // A second round makes the successors of the pods that the first has taken away.
    if (round === 1 && plan.replacements.length > 0 && failures.length === 0) continue;
    const left = hasWork(plan) ? planFor(input) : plan;
    const refusal = failures[0] && { ...toFailure(failures[0]), fingerprint: fingerprintOf(left) };
    return {
      ...withDigest(reportOf(input, left)),
      refusal,
      warnings,
      deletedClaims: deletesClaims ? claimsToDelete : undefined,
    };
  }
}
