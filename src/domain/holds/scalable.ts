import type { Bounds } from './hold.ts';

export const HPA_KIND = 'HorizontalPodAutoscaler';

/** How an object's size is written. */
export type Shape = 'workload' | 'hpa' | 'scaledObject' | 'cronJob';

export type Field = 'replicas' | 'min' | 'max' | 'paused' | 'suspend';

export const FIELDS: Readonly<Record<Shape, readonly Field[]>> = {
  workload: ['replicas'],
  hpa: ['min', 'max'],
  scaledObject: ['min', 'max', 'paused'],
  cronJob: ['suspend'],
};

/** The fields that make up a size. One that the object leaves unset is left out; `suspend` is 0 or 1. */
export type Values = Partial<Record<Field, number>>;

/** An entry of `managedFields`. */
export interface Manager {
  manager: string;
  operation: string;
  apiVersion: string;
  subresource?: string;
  /** The fields of the size that it owns. */
  fields: Field[];
}

export interface ObjectRef {
  apiVersion: string;
  kind: string;
  namespace: string;
  name: string;
}

/** What the rules need to know of an object whose size can be held. */
export interface Scalable extends ObjectRef {
  uid: string;
  shape: Shape;
  values: Values;
  labels: Record<string, string>;
  /** The annotation that holds its ledger. */
  ledgerText?: string;
  managers: Manager[];
  /** The object that controls it, as `Kind/name`. */
  controller?: string;
  /** What an HPA or a ScaledObject scales. */
  scales?: Omit<ObjectRef, 'namespace'>;
  /** `observed` is false until its controller has seen the current spec. */
  pods?: { ready: number; total: number; observed: boolean };
  /** Of one pod, in cores and bytes. */
  requests?: { cpu: number; memory: number };
  /** Why it must not be written to. */
  defect?: string;
  gitOps?: 'argocd' | 'flux-kustomize' | 'flux-helm';
  deletesVolumes?: true;
  /** It has pods of an older revision, which would not come back after a stop. */
  hasOldPods?: true;
  /** A CronJob that makes up for a missed run however late it is. */
  runsMissedJob?: true;
  /** A ScaledObject that goes below its min while its triggers are idle. */
  idles?: true;
  /** The annotation that keeps KEDA from scaling a ScaledObject's workload up. */
  frozenBy?: string;
  wakeUntil?: WakeAnnotation;
  /** What kube-downscaler recorded before it scaled the object down, and the object's own size in downtime. */
  downscaled?: { original: number; to?: number };
}

/** The HPA or ScaledObject of a workload, as the rules for that workload see it. */
export interface Scaler extends Pick<Scalable, 'shape' | 'values' | 'idles' | 'frozenBy'> {
  baseline: Values;
  /** Its size once its own step is taken. */
  planned: Values;
}

/** KEDA takes the workload to zero by itself: when it is idle, or for a pause that is not kubetide's. */
export function stopsByItself({ shape, planned, baseline, idles }: Scaler): boolean {
  return shape === 'scaledObject' && (!planned.min || idles === true || baseline.paused !== undefined);
}

export interface WakeAnnotation {
  text: string;
  /** When its writer last wrote to the object, which is no earlier than when it was set. */
  setAt: number;
}

/** KEDA's defaults, and the usual one of an operator whose replicas are unset. */
export function boundsOf(shape: Shape, { replicas = 1, min, max }: Values): Bounds {
  if (shape === 'hpa') return { min: min ?? 1, max: max ?? 1 };
  return shape === 'scaledObject' ? { min: min ?? 0, max: max ?? 100 } : { min: replicas, max: replicas };
}

export function changedFields(shape: Shape, before: Values, after: Values): Field[] {
  return FIELDS[shape].filter((field) => before[field] !== after[field]);
}

export function isAsleep({ replicas, paused, suspend }: Values): boolean {
  return replicas === 0 || paused === 0 || suspend === 1;
}

export function nameOf({ kind, name }: Pick<ObjectRef, 'kind' | 'name'>): string {
  return `${kind}/${name}`;
}

/** The pods that a size comes to, taking an autoscaler to keep the replicas as they are where its bounds allow. */
export function podsOf(shape: Shape, values: Values): number {
  const { replicas = 1, paused } = values;
  if (shape === 'cronJob') return 0;
  if (shape === 'workload' || (shape === 'hpa' && replicas === 0)) return replicas;
  const { min, max } = boundsOf(shape, values);
  return paused ?? Math.min(max, Math.max(min, replicas));
}
