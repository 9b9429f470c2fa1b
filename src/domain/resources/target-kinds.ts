/** A kind that admission, which has no discovery, knows by the names that kubectl takes for it. */
export interface WellKnownKind {
  kind: string;
  group: string;
  plural: string;
  shortName: string;
  /** It has bounds, and scales something else. */
  isScaler?: true;
}

export const WELL_KNOWN_KINDS: readonly WellKnownKind[] = [
  { kind: 'Deployment', group: 'apps', plural: 'deployments', shortName: 'deploy' },
  { kind: 'StatefulSet', group: 'apps', plural: 'statefulsets', shortName: 'sts' },
  { kind: 'CronJob', group: 'batch', plural: 'cronjobs', shortName: 'cj' },
  {
    kind: 'HorizontalPodAutoscaler',
    group: 'autoscaling',
    plural: 'horizontalpodautoscalers',
    shortName: 'hpa',
    isScaler: true,
  },
  { kind: 'ScaledObject', group: 'keda.sh', plural: 'scaledobjects', shortName: 'so', isScaler: true },
];

/** In lower case, each with and without the group. */
export function spellingsOf({ kind, group, plural, shortName }: WellKnownKind): string[] {
  return [kind.toLowerCase(), plural, shortName].flatMap((name) => [name, `${name}.${group}`]);
}

export function wellKnownKind(name: string): WellKnownKind | undefined {
  return WELL_KNOWN_KINDS.find((known) => spellingsOf(known).includes(name.toLowerCase()));
}

/** A well-known kind with its group, so that it means the kind that admission checked and no namesake. */
export function qualifiedKind(name: string): string {
  const known = wellKnownKind(name);
  return known === undefined ? name : `${known.kind}.${known.group}`;
}
