import type { BcsTaskGroup } from './bcs.ts';
import type { Metric } from './spec.ts';
import type { Measurement } from './votes.ts';

/** One container's counters, from cAdvisor. */
export interface ContainerSample {
  /** On the agent's clock. */
  at: number;
  cpuNanoseconds: number;
  memoryBytes: number;
}

/** One round of samples, by container. Utilization is the change from one round to the next. */
export type Round = ReadonlyMap<string, ContainerSample>;

export interface TaskGroupSample {
  round: Round;
  /** Undefined after a first round, which has nothing to compare with. */
  measure: (resource: string) => Measurement | undefined;
}

/** Percentages of what a task group was launched with. A resource that it does not state has none. */
export type Utilization = Partial<Record<'cpu' | 'memory', number>>;

/** Undefined unless every container has two samples, the second later and from the same run. */
export function taskGroupUtilization(
  { cpus, memoryMiB }: Pick<BcsTaskGroup, 'cpus' | 'memoryMiB'>,
  containers: ReadonlyArray<{ before?: ContainerSample; after: ContainerSample }>,
): Utilization | undefined {
  let cores = 0;
  let mebibytes = 0;
  for (const { before, after } of containers) {
    if (before === undefined || after.at <= before.at || after.cpuNanoseconds < before.cpuNanoseconds) return undefined;
    cores += (after.cpuNanoseconds - before.cpuNanoseconds) / ((after.at - before.at) * 1e6);
    mebibytes += Math.floor(after.memoryBytes / 2 ** 20);
  }
  return {
    cpu: cpus > 0 ? (cores / cpus) * 100 : undefined,
    memory: memoryMiB > 0 ? (mebibytes / memoryMiB) * 100 : undefined,
  };
}

/** The mean of the values that are not zero, to two decimals. */
export function averageOfTaskGroups(values: readonly number[]): number | undefined {
  const counted = values.filter((value) => value > 0);
  return counted.length === 0 ? undefined : Number((sum(counted) / counted.length).toFixed(2));
}

/** A Ready pod's use of, and request for, each resource: cores and bytes. */
export interface PodUsage {
  used: Partial<Record<string, number>>;
  requested: Partial<Record<string, number>>;
}

export function measurePods({ name, target }: Metric, all: readonly PodUsage[], at: number): Measurement {
  const pods = all.filter(({ used }) => used[name] !== undefined);
  if (pods.length === 0) return { problem: 'no Ready pod has a recent reading' };
  const used = sum(pods.map((pod) => pod.used[name] ?? 0));
  if (target.type === 'AverageValue') return { reading: { value: used / pods.length, at, pods: pods.length } };
  const requests = pods.map((pod) => pod.requested[name] ?? 0);
  if (requests.includes(0)) return { problem: `a container has no ${name} request` };
  return { reading: { value: Number(((used / sum(requests)) * 100).toFixed(2)), at, pods: pods.length } };
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
