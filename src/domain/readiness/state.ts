// What a policy knows about the pods of one cluster. Its watch works on it, and its workflow keeps it.
import { shortTime, toIso } from '../instant.ts';
import { fitting } from '../payload.ts';
import type { Policy } from '../policies/schema.ts';
import { describeDiagnosis, type Diagnosis } from './causes.ts';
import type { Fit, Shortfall } from './fit.ts';
import { leadFrom, type Lead, type StartUp } from './leads.ts';

/** What says when a policy's pods are due. The targets differ from cluster to cluster, and are sent apart. */
export type RisingSpec = Pick<Policy['spec'], 'timeZone' | 'windows' | 'except' | 'maxLead' | 'orderTimeout'>;

export function risingSpecOf({ timeZone, windows, except, maxLead, orderTimeout }: Policy['spec']): RisingSpec {
  return { timeZone, windows, except, maxLead, orderTimeout };
}

/** What `plan` says beforehand about one policy. The leads are those of a first time. */
export interface Outlook {
  fit: Fit[];
  leads: Lead[];
}

const OUTLOOK_BYTES = 30_000;

/** Of all of a policy's clusters, cut to fit in a payload. What will not fit comes first. */
export function joinOutlooks(outlooks: readonly Outlook[]): Outlook {
  const fit = outlooks
    .flatMap((one) => one.fit)
    .toSorted((a, b) => Math.sign(b.shortfalls.length) - Math.sign(a.shortfalls.length));
  return {
    fit: fitting(fit, OUTLOOK_BYTES),
    leads: fitting(
      outlooks.flatMap(({ leads }) => leads),
      OUTLOOK_BYTES,
    ),
  };
}

export interface ReadinessState {
  /** The rises that were due until then are in `rising`, or done with. */
  seenUntil: number;
  startUps: StartUp[];
  rising: Rising[];
  late: Array<Omit<NotReady, 'cluster'>>;
  shortfalls: Array<Omit<WindowShortfall, 'cluster'>>;
  /** Why quotas were not checked. */
  skipped?: string;
  /** No rise is under way or to come. */
  isOver?: true;
}

/** One rise in one namespace, from its start until its pods are Ready and it is due. */
export interface Rising {
  window: string;
  namespace: string;
  dueAt: number;
  /** When whatever is not Ready is late. Without a lead, that is some time after the edge. */
  deadline: number;
  endsAt: number;
  /** Only if its time is being measured. */
  startedAt?: number;
  /** The targets that are short, as `Kind/name`, each with the Ready pods that it should have. */
  waitingFor: Record<string, number>;
  /** When a target last became Ready. */
  readyAt?: number;
  /** All were Ready once, so its time stands. */
  isMeasured?: true;
}

/** A target that is not Ready when it should be. */
export interface NotReady extends Diagnosis {
  cluster: string;
  namespace: string;
  kind: string;
  name: string;
  window: string;
  dueAt: string;
  ready: number;
  wanted: number;
}

/** What is in the way of a window's next rise. */
export interface WindowShortfall extends Shortfall {
  cluster: string;
  window: string;
  at: string;
}

/** The part of a policy's status that is about pods. A list that would be empty is left out. */
export interface ReadinessStatus {
  /** How early each namespace starts for each window with `lead: auto`. */
  leads?: Lead[];
  notReady?: NotReady[];
  willNotFit?: WindowShortfall[];
  /** The clusters whose quotas were not checked, and why. */
  fitSkipped?: Array<{ cluster: string; message: string }>;
}

export const NOTHING_KNOWN: ReadinessState = { seenUntil: 0, startUps: [], rising: [], late: [], shortfalls: [] };

export function leadsIn(cluster: string, { startUps }: ReadinessState, maxLead: number): Lead[] {
  return startUps.map((startUp) => leadFrom(cluster, startUp, maxLead));
}

/** The same for two states that a workflow need not tell apart. A quota's use changes all the time, and is no news. */
export function newsIn({ startUps, late, shortfalls, skipped, isOver }: ReadinessState): string {
  return JSON.stringify([
    startUps,
    late.map(({ namespace, kind, name, cause, ready }) => [namespace, kind, name, cause, ready]),
    shortfalls.map((one) => [shortfallKey(one), one.at, one.allowed]),
    skipped !== undefined,
    isOver,
  ]);
}

export function shortfallKey({
  window,
  namespace,
  kind,
  name,
  resource,
  target,
}: Omit<WindowShortfall, 'cluster'>): string {
  return [window, namespace, kind, name, resource, target].join(' ');
}

export function isLateFor({ window, namespace, dueAt }: Rising): (target: ReadinessState['late'][number]) => boolean {
  const due = toIso(dueAt);
  return (target) => target.window === window && target.namespace === namespace && target.dueAt === due;
}

/** `60 of 89 pods are Ready (due …, window sale): a quota keeps pods from being created (…)` */
export function describeNotReady(target: Omit<NotReady, 'cluster'>): string {
  return `${target.ready} of ${target.wanted} pods are Ready (due ${shortTime(target.dueAt)}, window ${target.window}): ${describeDiagnosis(target)}`;
}
