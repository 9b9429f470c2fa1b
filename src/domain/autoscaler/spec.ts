import * as z from 'zod';
import { apiVersionSchema, kindSchema, objectNameSchema } from '../names.ts';
import { parseQuantity } from '../quantity.ts';
import { countSchema } from '../size.ts';
import { anyCase, anyCaseOf } from './any-case.ts';
import { behaviorFields, type Behavior } from './options.ts';

/** With an `apiVersion`, a Kubernetes workload; without, a BCS `deployment` or `application`. */
export interface TargetRef {
  apiVersion?: string;
  kind: string;
  name: string;
}

/** The key that holds the number, for each type of target. */
export const VALUE_KEYS = {
  AverageUtilization: 'averageUtilization',
  AverageValue: 'targetAverageValue',
  Value: 'targetValue',
} as const;

export interface Metric {
  type: 'Resource' | 'Taskgroup' | 'External';
  name: string;
  description: string;
  /** PromQL, for an `External` metric. */
  query?: string;
  target: { type: keyof typeof VALUE_KEYS; value: number };
}

/** A spec in one spelling, with its defaults filled in. */
export interface AutoscalerSpec {
  scaleTargetRef: TargetRef;
  minInstance: number;
  maxInstance: number;
  metrics: Metric[];
  behavior: Behavior;
}

const MAX_METRICS = 16;
const MAX_QUERY_LENGTH = 4096;
const BCS_KINDS = ['deployment', 'application'];

export const metricTypeSchema = anyCaseOf(['Resource', 'Taskgroup', 'External']);
export const targetTypeSchema = anyCaseOf(['AverageUtilization', 'AverageValue', 'Value']);

const note = z.string().max(1024).optional();
const count = z.preprocess(
  (value) => (typeof value === 'string' && /^\s*\d+\s*$/.test(value) ? Number(value) : value),
  countSchema.default(0),
);
const amount = z.preprocess(toNumber, z.number('must be a number, or a quantity such as 250m or 512Mi').optional());

function toNumber(value: unknown): unknown {
  try {
    return typeof value === 'string' ? parseQuantity(value.trim()) : value;
  } catch {
    return value;
  }
}

type Refuse = (path: PropertyKey[], message: string) => void;

function refuser(context: z.RefinementCtx): Refuse {
  return (path, message) => context.addIssue({ code: 'custom', path, message });
}

function metricSchema(strict: boolean): z.ZodType<Metric> {
  const amounts = { averageUtilization: amount, targetAverageValue: amount, targetValue: amount };
  const target = anyCase({ type: targetTypeSchema, ...amounts }, strict).transform((given, context) => {
    const key = VALUE_KEYS[given.type];
    const value = given[key] ?? 0;
    const single = Math.fround(value);
    if (single <= 0) refuser(context)([key], `must be above zero for a target of type ${given.type}`);
    if (single === Infinity) refuser(context)([key], 'is too large');
    return { type: given.type, value };
  });
  const text = z.string().trim().min(1, 'must not be empty').max(MAX_QUERY_LENGTH);
  const shape = { type: metricTypeSchema, name: text, query: text.optional(), description: note, described: note };
  return anyCase({ ...shape, target }, strict).transform(({ type, name, query, description = '', target }) => ({
    type,
    name: type === 'Resource' ? name.toLowerCase() : name,
    description,
    query,
    target,
  }));
}

function targetRefSchema(strict: boolean): z.ZodType<TargetRef> {
  const apiVersion = z.preprocess((value) => value || undefined, apiVersionSchema.optional());
  const shape = { apiVersion, kind: kindSchema, name: objectNameSchema, namespace: note, id: note, image: note };
  return anyCase(shape, strict).transform(({ apiVersion, kind, name }, context) => {
    if (apiVersion !== undefined) return { apiVersion, kind, name };
    if (!BCS_KINDS.includes(kind.toLowerCase())) {
      refuser(context)(['kind'], 'must be Deployment or Application; a Kubernetes workload needs an apiVersion');
    }
    return { kind: kind.toLowerCase(), name };
  });
}

/** `strict` is for a document that a person applies. A stored record may hold keys that mean nothing here. */
export function specSchema(strict: boolean): z.ZodType<AutoscalerSpec> {
  const shape = {
    scaleTargetRef: targetRefSchema(strict),
    minInstance: count,
    maxInstance: count,
    metrics: z.array(metricSchema(strict)).max(MAX_METRICS).default([]),
    behavior: anyCase(behaviorFields, strict).default({}),
  };
  return anyCase(shape, strict).transform((given, context) => {
    const minInstance = given.minInstance || 1;
    const maxInstance = given.maxInstance || 2;
    if (minInstance > maxInstance) {
      const max = given.maxInstance === 0 ? 'maxInstance, which is 2 when unset' : `maxInstance, ${maxInstance}`;
      refuser(context)(['minInstance'], `${minInstance} is above ${max}`);
    }
    const isKubernetes = given.scaleTargetRef.apiVersion !== undefined;
    const metrics = given.metrics.map((metric, index) => {
      checkMetric(metric, isKubernetes, (path, message) => refuser(context)(['metrics', index, ...path], message));
      return isKubernetes && metric.type === 'External' ? { ...metric, query: metric.query ?? metric.name } : metric;
    });
    checkBehavior(given.behavior, metrics, isKubernetes, refuser(context));
    return { ...given, minInstance, maxInstance, metrics };
  });
}

function checkBehavior(behavior: Behavior, metrics: readonly Metric[], isKubernetes: boolean, refuse: Refuse): void {
  if (!isKubernetes && behavior.stabilizationWindow !== undefined) {
    refuse(['behavior', 'stabilizationWindow'], 'is only for Kubernetes workloads');
  }
  if (!behavior.scaleToZero) return;
  if (!isKubernetes) refuse(['behavior', 'scaleToZero'], 'is only for Kubernetes workloads');
  else if (!metrics.some(isTotal)) {
    const message =
      'needs an External metric with an AverageValue target, since no other can see work while no pod runs';
    refuse(['behavior', 'scaleToZero'], message);
  }
}

function checkMetric({ type, name, query, target }: Metric, isKubernetes: boolean, refuse: Refuse): void {
  if (type === 'Resource' && name !== 'cpu' && name !== 'memory') refuse(['name'], 'must be cpu or memory');
  if (type !== 'External' && query !== undefined) refuse(['query'], 'goes only with the type External');
  if (type === 'External' && (isKubernetes || query !== undefined) && target.type === 'AverageUtilization') {
    refuse(['target', 'type'], 'must be Value or AverageValue for a query');
  }
  if (!isKubernetes) return;
  if (type === 'Taskgroup') refuse(['type'], 'must be Resource or External for a Kubernetes workload');
  if (type === 'Resource' && target.type === 'Value') {
    refuse(['target', 'type'], 'must be AverageUtilization or AverageValue for a resource');
  }
}

/** Where a metric's readings come from. BCS accepts some metrics that nothing ever measures. */
export function sourceOf(metric: Metric, ref: TargetRef): 'prometheus' | 'pods' | 'cadvisor' | undefined {
  if (metric.query !== undefined) return 'prometheus';
  if (metric.type !== 'Resource') return undefined;
  if (ref.apiVersion !== undefined) return 'pods';
  return metric.target.type === 'AverageUtilization' ? 'cadvisor' : undefined;
}

/** Whether the reading is the load on the whole workload, which does not depend on its size. */
export function isTotal({ type, target }: Metric): boolean {
  return type === 'External' && target.type === 'AverageValue';
}
