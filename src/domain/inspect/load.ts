import type { Sizing } from './projection.ts';

/** Pods, and the cores and bytes that they request. */
export interface Load {
  pods: number;
  cpu: number;
  memory: number;
}

/** Targets with the same baseline, and the requests of one pod of each, summed. */
export interface Profile extends Load {
  sizing: Sizing;
}

export function addLoad(sum: Load, load: Load, times: number): void {
  for (const key of ['pods', 'cpu', 'memory'] as const) sum[key] += load[key] * times;
}

/** Far more baselines than any real fleet has, and few enough for a payload. The rarest are left out. */
const MOST_PROFILES = 2000;

export function mergeProfiles(profiles: readonly Profile[]): Profile[] {
  const merged = new Map<string, Profile>();
  for (const { sizing, ...load } of profiles) {
    const key = JSON.stringify(sizing);
    const profile = merged.get(key) ?? { sizing, pods: 0, cpu: 0, memory: 0 };
    merged.set(key, profile);
    addLoad(profile, load, 1);
  }
  return [...merged.values()].toSorted((a, b) => b.pods - a.pods).slice(0, MOST_PROFILES);
}
