// What one pod counts for, by the rules of Kubernetes' own admission.

/** By resource, in cores, bytes or pieces. */
export type Amounts = Partial<Record<string, number>>;

export interface Resources {
  requests: Amounts;
  limits: Amounts;
}

export interface Container extends Resources {
  name: string;
  /** An init container runs alone before the others, unless it is a sidecar. */
  role: 'main' | 'init' | 'sidecar';
}

export interface PodSpec {
  containers: Container[];
  /** Those of the pod as a whole, which take the place of its containers' sum. */
  resources?: Resources;
  overhead?: Amounts;
  priorityClassName?: string;
  activeDeadlineSeconds?: number;
}

/** One entry of a LimitRange. */
export interface LimitRule {
  range: { name: string; uid: string };
  type: string;
  min: Amounts;
  max: Amounts;
  default: Amounts;
  defaultRequest: Amounts;
  maxLimitRequestRatio: Amounts;
}

/** The pod as it will be stored: a limit is also the request, and the limit ranges fill in what is still missing. */
export function withDefaults(pod: PodSpec, rules: readonly LimitRule[]): PodSpec {
  const fill = (container: Container, rule: LimitRule): Container => ({
    ...container,
    requests: { ...rule.defaultRequest, ...container.requests },
    limits: { ...rule.default, ...container.limits },
  });
  const containers = pod.containers.map((container) =>
    rules
      .filter(({ type }) => type === 'Container')
      .reduce(fill, { ...container, requests: { ...container.limits, ...container.requests } }),
  );
  return { ...pod, containers };
}

/** The most that the pod needs at any one time. */
export function resourcesOf({ containers, resources, overhead = {} }: PodSpec): Resources {
  const peak = (side: keyof Resources): Amounts => {
    let [sidecars, main, starting]: [Amounts, Amounts, Amounts] = [{}, {}, {}];
    for (const { role, [side]: amounts } of containers) {
      if (role === 'main') main = sum(main, amounts);
      else if (role === 'sidecar') sidecars = sum(sidecars, amounts);
      else starting = combine(starting, sum(sidecars, amounts), Math.max);
    }
    return sum({ ...combine(sum(main, sidecars), starting, Math.max), ...resources?.[side] }, overhead);
  };
  return { requests: peak('requests'), limits: peak('limits') };
}

export function sum(a: Amounts, b: Amounts, times: number = 1): Amounts {
  return combine(a, b, (one, other) => one + other * times);
}

function combine(a: Amounts, b: Amounts, by: (one: number, other: number) => number): Amounts {
  return Object.fromEntries(Object.keys({ ...a, ...b }).map((key) => [key, by(a[key] ?? 0, b[key] ?? 0)]));
}

/** Quantities are exact to a thousandth, and sums of floats are not. */
export function isAbove(amount: number, bound: number): boolean {
  return Math.round(amount * 1000) > Math.round(bound * 1000);
}

/** `89`, `2.5`, `1.5Gi`: as one would write it in a quota. */
export function formatAmount(resource: string, amount: number): string {
  const power = /memory|storage|hugepages/.test(resource)
    ? Math.min(4, Math.floor(Math.log2(Math.max(1, amount)) / 10))
    : 0;
  return `${Number((amount / 1024 ** power).toFixed(power === 0 ? 3 : 2))}${['', 'Ki', 'Mi', 'Gi', 'Ti'][power]}`;
}
