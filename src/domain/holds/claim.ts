import type { Failure } from '../errors.ts';
import type { OptIn } from '../opt-ins.ts';
import type { HoldRequest } from './hold.ts';
import type { Values } from './scalable.ts';

/** Among the names of kinds: every described kind that runs pods. */
export const EVERY_KIND = '*';

/** Where to look for objects. */
export interface Scope {
  /** Left out: every namespace. */
  namespace?: string;
  /** As kubectl takes them. `all` is every kind that can sleep. */
  kinds: string[] | 'all';
  apiVersion?: string;
}

export interface TargetRule extends Scope {
  /** Narrows a scope of every namespace. */
  namespaceGlob?: string;
  namespaceSelector?: string;
  name?: string;
  selector?: string;
  /** Globs over `NAMESPACE/NAME`. */
  exclude?: string[];
  /** The rule names HPAs, and means what they scale. */
  throughHpa?: true;
  order?: number;
  allow?: OptIn[];
}

/** All that one workflow wants in one cluster, as plain data. A pass makes the cluster agree with it. */
export type Claim = PolicyClaim | ResizeClaim | WakeClaim;

interface ClaimFields {
  /** The workflow's id. */
  owner: string;
  /**
   * `place`: the holds go on what the targets select, and come off the rest.
   * `maintain`: they stay where they are, and go back where a rollback lost them.
   * `release` and `keep` end them; `keep` makes a resize permanent.
   */
  mode: 'place' | 'maintain' | 'release' | 'keep';
  targets: TargetRule[];
  holds: HoldRequest[];
  /** Nothing is written for this claim from then on. */
  validUntil?: number;
  /** On the passes for a window's edge: its instant. The first begins early, and writes nothing before it. */
  edge?: number;
  /** Who is named in Events that no hold explains. */
  by?: string;
  reason?: string;
}

/** A policy keeps to an order, honours `wake-until` and adopts from kube-downscaler. */
export interface PolicyClaim extends ClaimFields {
  type: 'policy';
  policy: {
    orderTimeout: number;
    maxWake: number;
    timeZone: string;
    /** When the policy was last applied. Targets that were contested before then are tried again. */
    appliedAt?: number;
    /** The policy has targets in other contexts, which may lead to this cluster too. */
    hasOtherContexts?: boolean;
  };
  early?: EarlyStart[];
}

/** From `from` on, these namespaces have `hold` in place of the claim's own hold `id`. With no `hold`, they have none. */
export interface EarlyStart {
  from: number;
  namespaces: string[];
  id: string;
  hold?: HoldRequest;
}

export type ObjectName = Pick<TargetResult, 'namespace' | 'kind' | 'name'>;

/** What a resize asks of one object: its replicas, or its bounds. */
export interface OwnSize extends ObjectName {
  size: Values;
}

interface ChangeClaimFields extends ClaimFields {
  /** The pass is for this object alone, and only if the owner holds it. */
  only?: ObjectName;
  /** Objects that have left the hold, or are leaving it. */
  except?: ObjectName[];
}

export interface ResizeClaim extends ChangeClaimFields {
  type: 'resize';
  /** A permanent change, in place of holds. */
  baseline?: Values;
  /** The size that a target must have before it is first changed. */
  expect?: Values;
  /** In place of the one size that `holds` or `baseline` would ask of all. An object that is not listed is left alone. */
  sizes?: OwnSize[];
}

export interface WakeClaim extends ChangeClaimFields {
  type: 'wake';
}

/** A claim as an activity receives it. Workflows of the first release name no type. */
export type SentClaim = Claim | (Omit<ResizeClaim, 'type'> & { type?: undefined; policy?: PolicyClaim['policy'] });

export function claimOf(sent: SentClaim): Claim {
  if (sent.type !== undefined) return sent;
  if (sent.policy !== undefined) return { ...sent, type: 'policy', policy: sent.policy };
  const isWake = sent.holds.some(({ ask }) => ask.awake) || sent.targets.some(({ kinds }) => kinds === 'all');
  return { ...sent, type: isWake ? 'wake' : 'resize' };
}

/** Where the claim's targets are, whatever their names and labels. */
export function scopesOf({ targets }: Claim): Scope[] {
  const scopes = targets.map(({ namespace, kinds, apiVersion }) => ({ namespace, kinds, apiVersion }));
  return [...new Map(scopes.map((scope) => [JSON.stringify(scope), scope])).values()];
}

/** What one pass tells the next, through the workflow. */
export interface PassMemory {
  /** Where the owner may have holds that its targets do not cover. */
  scopes: Scope[];
  /** When each wait with a time limit began: that for an order, as `NAMESPACE/DIRECTION/ORDER`, and a `wake-until`. */
  waits: Record<string, number>;
  /** The newest write to each kind, which a cache must have seen before it is believed. */
  written: Array<{ apiVersion: string; kind: string; namespace: string; version: string }>;
  /** For the watch, so that it plans as the pass did. The next pass does not trust it. */
  mandate?: Mandate;
}

/** What the owner of a claim may do. The worker finds that out before each pass: it is never a workflow's word. */
export interface Mandate {
  tenant?: Tenant;
  /** Its ceilings do not yield to tenants. */
  enforce?: true;
  /** Why it may place nothing new and widen nothing. What it holds stays until its time, and can be taken off. */
  refusal?: Failure;
  /** Globs of the namespaces in which it may make no change that needs an approval. */
  unapprovedIn?: string[];
  /** The API server has checked the claim's `by`. */
  verified?: true;
  /** Always a name that the API server has checked. */
  approvedBy?: string;
}

/** An owner that is confined to one namespace. */
export interface Tenant {
  namespace: string;
  /** The kinds of workload that it may change, itself or through their scalers, as `Kind.group`. */
  kinds: string[] | 'all';
}

/**
 * `waiting`: for an earlier order, or for its rollout to finish.
 * `contested`: another controller keeps undoing it.
 * `overridden`: someone else's change ended the resize. `notReady`: changed, but its pods were not Ready in time.
 */
export type Outcome =
  | 'changed'
  | 'unchanged'
  | 'waiting'
  | 'skipped'
  | 'contested'
  | 'overridden'
  | 'notReady'
  | 'failed';

/** The fields that apply to the target: replicas, an autoscaler's bounds, KEDA's pause, a CronJob's suspension. */
export interface Sizes {
  replicas?: number;
  min?: number;
  max?: number;
  pausedReplicas?: number;
  suspended?: boolean;
  /** For a kind that sleeps by another field than its size. */
  asleep?: boolean;
}

export interface TargetResult {
  cluster: string;
  namespace: string;
  kind: string;
  name: string;
  outcome: Outcome;
  before: Sizes;
  after: Sizes;
  /** While it waits for an earlier order: the size that it will get. */
  planned?: Sizes;
  /** Set if the change is not the workflow's own idea, but someone's wake with kubectl. */
  cause?: 'wake-annotation' | 'scaled-by-hand';
  /** The HPA or ScaledObject that scales it, or the workload that it scales, as `Kind/name`. */
  partner?: string;
  note?: string;
  error?: Failure;
}

/** A target whose pods were not Ready in time. */
export interface Unready extends Pick<TargetResult, 'namespace' | 'kind' | 'name'> {
  /** `2 of 5 pods are Ready: 3 ImagePullBackOff` */
  message: string;
}

export type Counts = Record<Outcome, number>;

export interface PassReport {
  /** What went wrong comes first, then what changed. */
  targets: TargetResult[];
  counts: Counts;
  truncated: boolean;
  /** How many targets carry the owner's holds. */
  held: number;
  /** Failures that belong to no one object. */
  problems: Failure[];
  /** More is left to do right away. */
  more: boolean;
  /** Something failed, and might not the next time. */
  retry?: 'soon' | 'later';
  /** Work is left that only time or an earlier order holds up. */
  pending: boolean;
  /** Stands for what is left undone. A watch returns when the cluster gives another. */
  fingerprint: string;
  memory: PassMemory;
}
