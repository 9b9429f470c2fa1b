// What the engine knows of an entry: plain data, which it asks what a size is made of and never which kind it is.
import type { Risk, Role } from './entry.ts';

/**
 * In the order in which a label lists them. `paused` is the size at which a scaler keeps its workload. The last three are
 * 0 or 1: `suspend` is a schedule's flag, `asleep` says that any other kind's sleep is set, and `cleared` that its
 * `unsetAtZero` is unset.
 */
export const FIELDS = ['replicas', 'min', 'max', 'paused', 'suspend', 'asleep', 'cleared'] as const;

export type Field = (typeof FIELDS)[number];

/** The fields that make up a size. One that the object leaves unset is left out. */
export type Values = Partial<Record<Field, number>>;

export interface Shape {
  /** Left out for a workload. */
  role?: Role;
  /** The fields that it has, and where they are. */
  paths: Partial<Record<Field, string>>;
  /** What a field counts as while it is unset, if not 1. */
  defaults?: Values;
  /** The lowest min that it takes. */
  least?: number;
  /** How many pods each replica has, or the whole object if it has no size. Left out for 1. */
  podsEach?: number;
}

/** A change that one object must not get, unless a hold allows the risk. `lower` also covers a rise that will end. */
export interface Hazard {
  change: 'sleep' | 'resize' | 'lower';
  risk?: Risk;
  reason: string;
  /** The sizes that are safe all the same. */
  except?: number[];
}

/** A workload whose size is its replicas, and nothing else. */
export const PLAIN: Shape = { paths: { replicas: '/spec/replicas' } };

export function fieldsOf({ paths }: Shape): Field[] {
  return FIELDS.filter((field) => paths[field] !== undefined);
}

export function hasReplicas({ paths }: Shape): boolean {
  return paths.replicas !== undefined;
}

export function hasBounds({ paths }: Shape): boolean {
  return paths.min !== undefined;
}

export function isScaler({ role }: Shape): boolean {
  return role === 'scaler';
}

/** A scaler that, unlike an HPA, takes its workload to zero and back, and so has to be paused for a sleep. */
export function pauses({ paths }: Shape): boolean {
  return paths.paused !== undefined;
}

/** Its replicas say whether it sleeps. */
export function sleepsAtZero({ paths }: Shape): boolean {
  return paths.replicas !== undefined && paths.asleep === undefined;
}

/** The values that put it to sleep. An HPA has none, and leaves that to its workload. */
export function sleepOf(shape: Shape): Values | undefined {
  const { paused, suspend, asleep, cleared } = shape.paths;
  if (paused !== undefined) return { paused: 0 };
  if (suspend !== undefined) return { suspend: 1 };
  if (asleep !== undefined) return { asleep: 1 };
  if (isScaler(shape)) return undefined;
  return hasBounds(shape) ? { min: 0, max: 0 } : { replicas: 0, ...(cleared !== undefined && { cleared: 1 }) };
}
