import * as z from 'zod';
import type { NamespaceLimits, Quota } from '../../domain/readiness/fit.ts';
import type { LimitRule } from '../../domain/readiness/pod-cost.ts';
import type { Call } from '../client/api.ts';
import type { View } from '../client/cache.ts';
import type { Cluster } from '../client/cluster.ts';
import type { Observer } from '../client/observer.ts';
import { amountsSchema as amounts } from './pod-spec.ts';

/** Gives a namespace's quotas and limit ranges. */
export type LimitsReader = (namespace: string) => Promise<NamespaceLimits>;

const metadata = z.object({ name: z.string(), uid: z.string() });
const scope = z.object({ scopeName: z.string(), operator: z.string(), values: z.array(z.string()).default([]) });

const quotaSchema = z.object({
  metadata,
  spec: z
    .object({
      hard: amounts,
      scopes: z.array(z.string()).default([]),
      scopeSelector: z.object({ matchExpressions: z.array(scope).default([]) }).prefault({}),
    })
    .prefault({}),
  status: z.object({ used: amounts }).prefault({}),
});

const rule = z.object({
  type: z.string(),
  min: amounts,
  max: amounts,
  default: amounts,
  defaultRequest: amounts,
  maxLimitRequestRatio: amounts,
});
const rangeSchema = z.object({ metadata, spec: z.object({ limits: z.array(rule).nullish() }).prefault({}) });

const QUOTAS: View<Quota> = {
  resource: { apiVersion: 'v1', kind: 'ResourceQuota', plural: 'resourcequotas' },
  project: (object) => {
    const { metadata, spec, status } = quotaSchema.parse(object);
    const named = spec.scopes.map((scopeName) => ({ scopeName, operator: 'Exists', values: [] }));
    return {
      ...metadata,
      hard: spec.hard,
      used: status.used,
      scopes: [...named, ...spec.scopeSelector.matchExpressions],
    };
  },
};

const LIMIT_RANGES: View<LimitRule[]> = {
  resource: { apiVersion: 'v1', kind: 'LimitRange', plural: 'limitranges' },
  project: (object) => {
    const { metadata, spec } = rangeSchema.parse(object);
    return (spec.limits ?? []).map((one) => ({ ...one, range: metadata }));
  },
};

/** From the shared caches. A change to a quota does not wake the observer. */
export function cachedLimits(observer: Observer): LimitsReader {
  return limitsFrom((view, namespace) => observer.list(view, namespace, () => false));
}

export function liveLimits({ api }: Cluster, call: Call): LimitsReader {
  return limitsFrom(
    async ({ resource, project }, namespace) => (await api.list({ resource, namespace }, project, call)).items,
  );
}

function limitsFrom(list: <T>(view: View<T>, namespace: string) => Promise<T[]>): LimitsReader {
  return async (namespace) => {
    const [quotas, ranges] = await Promise.all([list(QUOTAS, namespace), list(LIMIT_RANGES, namespace)]);
    return { quotas, rules: ranges.flat() };
  };
}
