import { setTimeout as delay } from 'node:timers/promises';
import { nameIds } from '../../domain/agents/audit.ts';
import { without } from '../../domain/agents/ids.ts';
import { isQuotaRefusal } from '../../domain/agents/memory.ts';
import { podFor } from '../../domain/agents/pod.ts';
import { describeFailure, failureOf, templateOf, type BatchTask, type OldPod } from '../../domain/agents/rollout.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { Call } from '../client/api.ts';
import type { Cluster } from '../client/cluster.ts';
import { hasStatus } from '../client/errors.ts';
import type { Observer } from '../client/observer.ts';
import { PODS } from '../client/resource.ts';
import { readLive, readWatched } from './reads.ts';
import { ASK_INTERVAL, type AskAgent } from './wait.ts';

/** The agent's own workflow makes the new pods. */
export interface RunningAgent {
  ask: AskAgent;
  /** Asks for a pass, which would otherwise wait out the back-off that repairs have. */
  hurry: () => Promise<void>;
}

type Attempt = Call & { signal: AbortSignal };

const PAUSE = 100;

/** Deletes a batch of pods, and waits for their successors. Returns why the rollout must stop, if it must. */
export async function replacePods(
  cluster: Cluster,
  task: BatchTask,
  agent: RunningAgent,
  call: Attempt,
): Promise<string | undefined> {
  const { namespace, batch } = task;
  if ((await agent.ask([])) === undefined) throw notRunning();
  await checkTemplate(cluster, task, call);
  await Promise.all(batch.map(({ name, uid }) => cluster.api.delete({ resource: PODS, namespace, name }, uid, call)));
  return cluster.observe(call.signal, (observer) => awaitSuccessors(observer, task, agent, call.signal));
}

/** A template whose pods the API server refuses should cost no instance its pod. */
async function checkTemplate({ api }: Cluster, task: BatchTask, call: Call): Promise<void> {
  const template = templateOf(await readLive(api, task, call));
  for (const instance of task.batch.slice(0, 1)) {
    const pod = podFor(template, task.agent, instance);
    await api
      .create({ resource: PODS, namespace: task.namespace }, pod, { ...call, dryRun: true })
      .catch((error: unknown) => {
        // The old pod still has the name, and its share of the quota.
        if (!hasStatus(error, 409) && !(hasStatus(error, 403) && isQuotaRefusal(error))) throw error;
      });
  }
}

async function awaitSuccessors(
  observer: Observer,
  task: BatchTask,
  agent: RunningAgent,
  signal: AbortSignal,
): Promise<string | undefined> {
  const readySince = new Map<string, number>();
  let awaited: OldPod[] = task.batch;
  let [askAt, hasHurried] = [0, false];
  for (;;) {
    const { pods } = await readWatched(observer, task);
    const now = Date.now();
    const done = new Set<string>();
    const podless: string[] = [];
    for (const { id, hash, uid } of awaited) {
      const pod = pods.find((one) => one.hash === hash && one.uid !== uid && one.state !== 'terminating');
      if (!pods.some((one) => one.hash === hash)) podless.push(id);
      if (pod === undefined) continue;
      const failure = pod.revision === undefined ? 'an older worker made it' : failureOf(pod);
      if (failure !== undefined) return describeFailure(id, failure);
      if (pod.state !== 'running') readySince.delete(pod.uid);
      else if (!readySince.has(pod.uid)) readySince.set(pod.uid, now);
      if (pod.hasSucceeded || now - (readySince.get(pod.uid) ?? Infinity) >= task.minReady) done.add(id);
    }
    if (podless.length > 0 && now >= askAt) {
      const answer = await agent.ask(podless);
      if (answer === undefined) throw notRunning();
      for (const removed of without(podless, answer.inSet)) done.add(removed);
      if (!hasHurried) await agent.hurry();
      [askAt, hasHurried] = [now + ASK_INTERVAL, true];
    }
    awaited = awaited.filter(({ id }) => !done.has(id));
    if (awaited.length === 0) return undefined;
    if (now >= task.deadline) return `${nameIds(awaited.map(({ id }) => id))} had no Ready pod in time`;
    const provenAt = [...readySince.values()].map((since) => since + task.minReady).filter((at) => at > now);
    await observer.nextChange(Math.min(task.deadline, now + ASK_INTERVAL, ...provenAt));
    await delay(PAUSE, undefined, { signal });
  }
}

function notRunning(): KubetideError {
  return new KubetideError('NotFound', 'the agent is not running, so nothing would make the new pods');
}
