import * as z from 'zod';
import type { Attribution } from './attribution.ts';
import type { Sizes } from './holds/claim.ts';
import { HPA_KIND } from './holds/scalable.ts';

/** One change to one object, or one message to a workflow. */
export interface HistoryEntry extends Attribution {
  at: string;
  workflow: string;
  /** `hold`, `release`, `resize`, `keep`, `sweep`, `delete`, `contested`, `overridden`, `terminate`, or a message's name. */
  action: string;
  /** The windows that were open. */
  windows?: string[];
  target?: { cluster: string; namespace: string; kind: string; name: string; partner?: string };
  before?: Sizes;
  after?: Sizes;
}

export interface HistoryFilter {
  workflow?: string;
  cluster?: string;
  namespace?: string;
  kind?: string;
  name?: string;
}

type Origin = Pick<HistoryEntry, 'at' | 'workflow'>;

export const RECORDED_ACTIVITIES: readonly string[] = ['passHolds', 'sweepStrays', 'removeHpa'];

const MESSAGES = new Map([
  ['setPolicy', 'apply'],
  ['remove', 'delete'],
  ...['pause', 'resume', 'extend', 'revert', 'keep'].map((name) => [name, name] as const),
]);
const SHORT_NAMES = new Map([
  ['deploy', 'Deployment'],
  ['sts', 'StatefulSet'],
  ['rs', 'ReplicaSet'],
  ['hpa', HPA_KIND],
  ['cj', 'CronJob'],
  ['so', 'ScaledObject'],
]);

// Histories outlive releases, so these take what they need and ignore the rest.
const who = { by: z.string().optional(), reason: z.string().optional() };
const sizes = z
  .object({
    replicas: z.number(),
    min: z.number(),
    max: z.number(),
    pausedReplicas: z.number(),
    suspended: z.boolean(),
  })
  .partial();
const named = { namespace: z.string(), name: z.string() };
const resultsSchema = z.object({
  targets: z.array(
    z.object({
      ...named,
      cluster: z.string(),
      kind: z.string(),
      partner: z.string().optional(),
      outcome: z.string(),
      before: sizes,
      after: sizes,
    }),
  ),
});
const passSchema = z.object({
  dryRun: z.boolean().optional(),
  claim: z.object({
    ...who,
    mode: z.string(),
    holds: z.array(z.object({ id: z.string() })),
    baseline: z.unknown().optional(),
    policy: z.unknown().optional(),
  }),
});
const removalSchema = z.object({ ...who, ...named, context: z.string(), dryRun: z.boolean().optional() });

export function entriesOfActivity(origin: Origin, type: string, input: unknown, result: unknown): HistoryEntry[] {
  if (type === 'removeHpa') {
    const { context: cluster, namespace, name, dryRun, by, reason } = removalSchema.parse(input);
    return dryRun
      ? []
      : [{ ...origin, action: 'delete', by, reason, target: { cluster, namespace, kind: HPA_KIND, name } }];
  }
  const { claim, dryRun } = passSchema.safeParse(input).data ?? {};
  const held = claim?.holds.length ? 'hold' : claim?.baseline ? 'resize' : claim?.mode === 'keep' ? 'keep' : 'release';
  const windows = claim?.policy ? claim.holds.map(({ id }) => id) : undefined;
  // What a policy does follows from its windows, not from why it was applied.
  const reason = claim?.policy && claim.mode !== 'release' ? undefined : claim?.reason;
  return (dryRun ? [] : (resultsSchema.safeParse(result).data?.targets ?? [])).flatMap(
    ({ outcome, before, after, ...target }) => {
      const action = outcome === 'changed' ? (claim === undefined ? 'sweep' : held) : outcome;
      const isNews = ['changed', 'contested', 'overridden'].includes(outcome);
      return isNews ? { ...origin, action, by: claim?.by, reason, windows, target, before, after } : [];
    },
  );
}

export function entryOfMessage(origin: Origin, name: string, message: unknown): HistoryEntry[] {
  const action = MESSAGES.get(name);
  return action === undefined ? [] : [{ ...origin, action, ...z.object(who).safeParse(message).data }];
}

/** Of one run's entries: those about the objects asked for, and its messages if there are any such. */
export function filterEntries(
  entries: readonly HistoryEntry[],
  { cluster, namespace, kind, name }: HistoryFilter,
): HistoryEntry[] {
  if ((cluster ?? namespace ?? name) === undefined) return [...entries];
  const isWanted = ({ target }: HistoryEntry): boolean =>
    target !== undefined &&
    (cluster ?? target.cluster) === target.cluster &&
    (namespace ?? target.namespace) === target.namespace &&
    [[target.kind, target.name], target.partner?.split('/') ?? []].some(
      ([itsKind = '', itsName]) => (name ?? itsName) === itsName && isKind(kind, itsKind),
    );
  return entries.some(isWanted) ? entries.filter((entry) => entry.target === undefined || isWanted(entry)) : [];
}

/** Without a cluster to ask: the kind, its plural, or a common short name. */
function isKind(typed: string | undefined, kind: string): boolean {
  const word = typed?.toLowerCase().split('.')[0];
  const lower = kind.toLowerCase();
  return word === undefined || [lower, `${lower}s`, `${lower}es`].includes(word) || SHORT_NAMES.get(word) === kind;
}
