// Replacing the pods of an older template, a few at a time.
import type { Attribution } from '../attribution.ts';
import { KubetideError } from '../errors.ts';
import { byline, detailsPage, markdownList } from '../markdown.ts';
import { markdownText, plural, truncate } from '../text.ts';
import { nameIds } from './audit.ts';
import type { AgentName } from './names.ts';
import { byHealth, isOutdated, type AgentObjects, type AgentPod, type PodTemplate } from './objects.ts';
import type { AgentPlace } from './task.ts';

export interface RolloutStatus extends AgentName, Attribution {
  cluster: string;
  /** `paused`: the batch under way is finished, and no other is begun. */
  state: 'progressing' | 'paused' | 'complete' | 'failed';
  startedAt: string;
  /** How many pods it has replaced, and how many are still of an older template. */
  replaced: number;
  outdated: number;
  /** The ids whose pods are being replaced. */
  replacing: string[];
  problem?: string;
}

export interface OldPod {
  id: string;
  hash: string;
  name: string;
  uid: string;
}

export interface RolloutStep {
  batch: OldPod[];
  outdated: number;
}

export interface BatchTask extends AgentPlace, Attribution {
  batch: OldPod[];
  /** How long a new pod must stay Ready, in milliseconds. */
  minReady: number;
  deadline: number;
}

/** A pod that waits for one of these reasons will not start by itself soon. */
const HOPELESS = new Set(['ImagePullBackOff', 'InvalidImageName', 'ErrImageNeverPull', 'CreateContainerConfigError']);

/** The template to roll out. Throws if the agent has no single one. */
export function templateOf({ instances, templates }: AgentObjects): PodTemplate {
  const [template, ...others] = templates;
  if (instances.length > 0) {
    throw new KubetideError('InvalidInput', "KUDO makes this agent's pods, so change its Instance instead");
  }
  if (template === undefined) throw new KubetideError('NotFound', 'the agent has no PodTemplate');
  if (others.length > 0) throw new KubetideError('Ambiguous', 'the agent has more than one PodTemplate');
  if (template.fault) throw new KubetideError('InvalidInput', `PodTemplate ${template.name}: ${template.fault}`);
  return template;
}

/** The next pods to replace, the least healthy first. A template that has no Ready pod yet is tried on one. */
export function nextStep(objects: AgentObjects, batchSize: number): RolloutStep {
  const template = templateOf(objects);
  const live = objects.pods.filter(({ state }) => state !== 'terminating');
  const old = live.filter((pod) => isOutdated(pod, template)).toSorted((a, b) => byHealth(b, a));
  const updated = live.filter((pod) => !isOutdated(pod, template));
  const isProven = updated.some(({ state }) => state === 'running');
  const broken = updated.find((pod) => failureOf(pod) !== undefined);
  if (old.length > 0 && !isProven && broken !== undefined) {
    const problem = `${describeFailure(broken.id ?? broken.name, failureOf(broken))}, and no other pod has shown that the template works`;
    throw new KubetideError('Conflict', `${problem}. Mend the template, or delete a healthy pod to try it there`);
  }
  const batch = old
    .slice(0, isProven ? batchSize : 1)
    .map(({ id, hash, name, uid }) => ({ id: id ?? name, hash, name, uid }));
  return { batch, outdated: old.length };
}

/** Why a new pod counts as failed, if it does. */
export function failureOf({ state, reason, restarts, hasSucceeded }: AgentPod): string | undefined {
  if (hasSucceeded) return undefined;
  if (state === 'failed' || state === 'crashLoop' || HOPELESS.has(reason ?? '')) return reason ?? state;
  return restarts > 0 && state !== 'running' ? 'its container has restarted' : undefined;
}

export function describeFailure(id: string, cause: string | undefined): string {
  return `the new pod of ${nameIds([id])} has failed (${cause})`;
}

/** `3 pods replaced, 5 to go` */
export function describeProgress({ replaced, outdated }: RolloutStatus): string {
  return `${plural(replaced, 'pod')} replaced, ${outdated} to go`;
}

export function rolloutDetails(status: RolloutStatus): string {
  const { state, replacing, problem, startedAt } = status;
  return detailsPage([
    markdownList([
      `**Now:** **${state}**, ${describeProgress(status)}`,
      replacing.length > 0 && `**Replacing** ${markdownText(nameIds(replacing))}`,
      problem && `**Stopped because** ${markdownText(truncate(problem, 400))}`,
      `**Started** ${byline({ ...status, at: startedAt })}`,
    ]),
  ]);
}
