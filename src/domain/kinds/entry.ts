// The format in which a kind is described: by kubetide in built-in.ts, and by users with `--kinds`.
// Paths are JSON Pointers, in which `KEY=NAME` finds a list entry. Tests are CEL over `metadata`, `spec` and `status`.

export type Scalar = string | number | boolean;

/**
 * `workload` runs pods, and `schedule` starts them on a timetable: `kinds: ["*"]` means these two.
 * A `budget` is relaxed under any ceiling. `nodes` are machines. A `scaler` sets another object's size.
 */
export const ROLES = ['workload', 'schedule', 'budget', 'nodes', 'scaler'] as const;
export type Role = (typeof ROLES)[number];

/** The opt-ins that an entry can ask for. */
export const RISKS = ['volume-loss', 'irreversible', 'owned'] as const;
export type Risk = (typeof RISKS)[number];

export interface CountField {
  path: string;
  /** What the field counts as while it is unset. Without this, an object must have it. */
  default?: number;
}

export interface SizeField extends CountField {
  /** What it risks to go below the present size, as the end of a temporary rise does too. */
  lowering?: Risk;
  /** The only sizes that the operator takes. */
  only?: number[];
  /** A second field that would keep pods at a size of zero. It is removed for the sleep. */
  unsetAtZero?: string;
}

export interface SleepField {
  path: string;
  value: Scalar;
  /** What wakes it if the value from before the sleep is not known. By default the opposite, or no value. */
  awake?: Scalar;
}

/** A rule is for sleeps or for other changes of the size; with no `change`, for both. */
export interface ChangeRule {
  change?: 'sleep' | 'resize';
  when?: string;
  reason: string;
}

export interface KindEntry {
  /** As RBAC names it: `PLURAL.GROUP`. */
  kind: string;
  role?: Role;
  /** Why kubetide changes no object of this kind. */
  refused?: string;
  size?: SizeField;
  /** In place of `size`, for a kind that scales itself. `least` is the lowest min that it takes. */
  bounds?: { min: CountField; max: CountField; least?: number };
  /** Of several, the first that the object has. With none, the size or both bounds go to zero. */
  sleep?: SleepField | SleepField[];
  /** By default, the controller has seen the spec and as many pods are Ready as the size asks for. */
  ready?: string;
  /** By default, the controller has seen the spec and no pod is left. */
  asleep?: string;
  /** Pods of an older revision serve, and would not come back after a sleep. */
  oldPods?: string;
  pods?: {
    /** How many pods each unit of the size has, or the whole object if it has no size. By default 1. */
    each?: string;
    ready?: string;
    total?: string;
    /** One pod's list of containers, or its `resources`. */
    resources?: string;
    /** The workload that the operator makes under the object's name, for a status that counts no Ready pods. */
    in?: { kind: 'Deployment' | 'StatefulSet'; suffix?: string };
  };
  /** Changes that are skipped unless `allow` has the risk. Without a risk, they always are. */
  unsafe?: Array<ChangeRule & { risk?: Risk }>;
  /** Changes that are made, with a note. */
  cautions?: ChangeRule[];
  /** Objects that no selector matches. */
  ignore?: { when: string; reason: string };
  /** Only built-in entries have this. `frozenBy` lists the annotations that keep it from scaling its workload up. */
  scaler?: { target: string; idles?: string; frozenBy?: string[] };
}

/** The part of an entry that says which fields are written. */
export type EntryFields = Pick<KindEntry, 'role' | 'size' | 'bounds' | 'sleep'>;

export function sleepFieldsOf({ sleep = [] }: EntryFields): SleepField[] {
  return [sleep].flat();
}

/** Whether `kinds: ["*"]` includes the kind. */
export function runsPods({ role = 'workload', refused }: KindEntry): boolean {
  return refused === undefined && (role === 'workload' || role === 'schedule');
}

/** `clusters.postgresql.cnpg.io` is the resource `clusters` in the group `postgresql.cnpg.io`. */
export function resourceOf({ kind }: Pick<KindEntry, 'kind'>): { plural: string; group: string } {
  const [plural = '', ...group] = kind.split('.');
  return { plural, group: group.join('.') };
}

/** They are too many or too secret to search for held objects, and have no size. */
export const NEVER_HELD: readonly string[] = ['pods', 'events', 'events.events.k8s.io', 'secrets', 'configmaps'];
