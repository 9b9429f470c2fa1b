// Why a workload has fewer Ready pods than it should.
import { truncate } from '../text.ts';

/** From what most explains a shortage to what explains it least. */
export const CAUSES = [
  'quota',
  'refused',
  'image',
  'config',
  'crashLoop',
  'unschedulable',
  'starting',
  'notResized',
  'unknown',
] as const;

export type Cause = (typeof CAUSES)[number];

export interface Diagnosis {
  cause: Cause;
  /** Kubernetes' own words, or a pod's state. */
  detail?: string;
}

/** What is read of one pod. */
export interface PodFacts {
  labels: Record<string, string>;
  /** From its creation to Ready, in milliseconds. Only of a Ready pod that has never restarted. */
  startUp?: number;
  /** Set unless it is Ready. */
  trouble?: Diagnosis;
}

const WORDS: Readonly<Record<Cause, string>> = {
  quota: 'a quota keeps pods from being created',
  refused: 'the API server refuses its pods',
  image: 'an image cannot be pulled',
  config: 'a container cannot be created',
  crashLoop: 'a container is in a crash loop',
  unschedulable: 'pods are unschedulable',
  starting: 'pods are still starting',
  notResized: 'its size is not set yet',
  unknown: 'the cause is not known',
};

export function describeDiagnosis({ cause, detail }: Diagnosis): string {
  return detail === undefined ? WORDS[cause] : `${WORDS[cause]} (${detail})`;
}

/** Waiting does not cure it, as it may a crash loop or a lack of nodes. */
export function isStuck({ cause }: Diagnosis): boolean {
  return CAUSES.indexOf(cause) <= CAUSES.indexOf('config');
}

/** It says only that nothing worse was seen. */
export function isVague({ cause }: Diagnosis): boolean {
  return CAUSES.indexOf(cause) >= CAUSES.indexOf('starting');
}

/** What the reason of a waiting container means. */
export function causeOfWaiting(reason: string): Cause {
  if (/Image|Registry/.test(reason)) return 'image';
  if (reason === 'CrashLoopBackOff') return 'crashLoop';
  return reason.endsWith('Error') ? 'config' : 'starting';
}

export interface Evidence {
  pods: readonly PodFacts[];
  /** How many pods its size asks for. */
  wanted: number;
  /** Why its controller could not create a pod. */
  failure?: string;
  /** The quota or limit range that one more pod would pass. Not every controller reports a failure. */
  obstacle?: Diagnosis;
}

export function diagnose({ pods, wanted, failure, obstacle }: Evidence): Diagnosis {
  const troubles = pods.flatMap(({ trouble }) => trouble ?? []);
  if (pods.length < wanted) {
    // The name of the refused pod is new at each try.
    const detail = failure?.replace(/^pods "[^"]*" is forbidden: /, '');
    if (obstacle !== undefined) troubles.push(obstacle);
    if (detail !== undefined)
      troubles.push({ cause: /(exceeded|failed) quota/.test(detail) ? 'quota' : 'refused', detail });
    troubles.push({ cause: 'starting', detail: 'not all are created' });
  }
  const [worst = { cause: 'starting' }] = troubles.toSorted(
    (a, b) => CAUSES.indexOf(a.cause) - CAUSES.indexOf(b.cause),
  );
  return { cause: worst.cause, detail: worst.detail && truncate(worst.detail, 200) };
}

/** The scheduler's words describe the nodes, which are none of a tenant's business. */
export function forTenant(diagnosis: Diagnosis): Diagnosis {
  return diagnosis.cause === 'unschedulable' ? { cause: diagnosis.cause } : diagnosis;
}
