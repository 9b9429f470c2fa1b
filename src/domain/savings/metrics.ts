// The names by which a worker writes its savings to Prometheus, and `kubetide savings` reads them back.
import { MINUTE } from '../duration.ts';
import type { Load } from '../inspect/load.ts';

export const EFFECTS = ['saved', 'added'] as const;
export const RESOURCES = ['pods', 'cpu', 'memory'] as const;

export type Effect = (typeof EFFECTS)[number];

/** What holds save and add for the workloads of one namespace that have the same labels. */
export interface Share extends Record<Effect, Load> {
  namespace: string;
  /** Each recorded label, as `cost-center=,team=search`. */
  labels: string;
}

/** Prometheus usually gives `namespace` the value of the worker's own pod. */
export const SERIES_LABELS = ['cluster', 'target_namespace', 'labels'] as const;

/** 1 while a worker sees all that is held in a cluster, so that no series there means no saving. */
export const COMPLETE_METRIC = 'kubetide_savings_complete';

/** While no worker reports on a cluster, none changes it either, so its last figures stand for this long. */
export const BRIDGED_GAP = 5 * MINUTE;

const UNITS = { pods: 'pods', cpu: 'cpu_cores', memory: 'memory_bytes' } as const;

export function metricOf(effect: Effect, resource: keyof Load): string {
  return `kubetide_${effect}_${UNITS[resource]}`;
}

export function noEffect(): Record<Effect, Load> {
  return { saved: { pods: 0, cpu: 0, memory: 0 }, added: { pods: 0, cpu: 0, memory: 0 } };
}

/** Neither the key nor the value of a Kubernetes label can contain `,` or `=`. */
export function formatLabels(keys: readonly string[], valueOf: (key: string) => string | undefined): string {
  return keys.map((key) => `${key}=${valueOf(key) ?? ''}`).join(',');
}

/** Empty if the workloads lacked the label, and undefined if the worker did not record it. */
export function labelIn(labels: string, key: string): string | undefined {
  return labels
    .split(',')
    .find((pair) => pair.startsWith(`${key}=`))
    ?.slice(key.length + 1);
}
