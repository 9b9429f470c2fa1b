import type { Cadvisor } from '../../adapters/bcs/cadvisor.ts';
import { sampleTaskGroups, type Round, type TaskGroupSample } from '../../adapters/bcs/task-group-sampler.ts';
import type { Rules } from '../../domain/autoscaler/options.ts';
import type { AutoscalerRecord } from '../../domain/autoscaler/record.ts';
import { redact } from '../../domain/redact.ts';
import { sourceOf, type AutoscalerSpec, type Metric } from '../../domain/autoscaler/spec.ts';
import type { OpenTarget } from '../../domain/autoscaler/target.ts';
import { measurePods, type PodUsage } from '../../domain/autoscaler/usage.ts';
import type { Measurement } from '../../domain/autoscaler/votes.ts';
import { MINUTE } from '../../domain/duration.ts';
import { isFailure, messageOf } from '../../domain/errors.ts';
import { readPodSelector, readPodUsage } from './pod-usage.ts';
import type { TaskGroupIndex } from './reads.ts';
import type { Prometheus } from '../../adapters/prometheus/prometheus.ts';
import type { Resolved, Scene } from './targets.ts';

export interface Sampling extends Scene {
  cadvisor: Cadvisor;
  prometheus: Prometheus;
  taskGroups: TaskGroupIndex;
  rules: Rules;
  signal: AbortSignal;
}

const SELECTOR_LIFETIME = 10 * MINUTE;

/**
 * The readings of one autoscaler, for one spec and one size of its target. A reading says nothing about another size,
 * so after any change a new gauge starts from nothing.
 */
export class Gauge {
  readonly #namespace: string;
  readonly #spec: AutoscalerSpec;
  readonly #application: string;
  readonly #subject: string;
  #measurements: Array<Measurement | undefined> = [];
  #round?: Round;
  #selector?: { text: string; expires: number };
  #startedAt = -Infinity;
  #finishedAt = -Infinity;
  #busy = false;

  private constructor(record: AutoscalerRecord, spec: AutoscalerSpec, target: OpenTarget) {
    this.#namespace = record.namespace;
    this.#spec = spec;
    this.#application = target.application?.name ?? '';
    this.#subject = subjectOf({ record, target });
  }

  /** Undefined if there is nothing to measure now. */
  static of({ record, target }: Resolved): Gauge | undefined {
    return record.spec === undefined || target.gate !== undefined ? undefined : new Gauge(record, record.spec, target);
  }

  fits(resolved: Resolved): boolean {
    return this.#subject === subjectOf(resolved);
  }

  /** Whether no sample has been tried for so long that what it holds is of no use. */
  isAbandoned({ metricLifetime }: Rules, now: number): boolean {
    return !this.#busy && now - this.#finishedAt > metricLifetime;
  }

  get measurements(): ReadonlyArray<Measurement | undefined> {
    return this.#measurements;
  }

  /** Whether a metric still waits for its first reading. */
  get isPending(): boolean {
    const { metrics, scaleTargetRef } = this.#spec;
    return metrics.some((metric, index) => sourceOf(metric, scaleTargetRef) && !this.#measurements[index]);
  }

  /** Samples begin on a pass, so the nearest pass counts as on time. */
  isDue({ sampleInterval, interval }: Rules, now: number): boolean {
    return !this.#busy && now - this.#startedAt >= (this.isPending ? interval : sampleInterval) - interval / 2;
  }

  /** Never rejects. A metric whose sample fails keeps its last reading, beside the problem. */
  async sample(sampling: Sampling, inTurn = (work: () => Promise<void>): Promise<void> => work()): Promise<void> {
    this.#busy = true;
    this.#startedAt = Date.now();
    await inTurn(() => this.#renew(sampling));
    this.#busy = false;
    this.#finishedAt = Date.now();
  }

  async #renew(sampling: Sampling): Promise<void> {
    const measure = this.#measurer(sampling);
    const renew = async (metric: Metric, index: number): Promise<Measurement | undefined> => {
      const last = this.#measurements[index];
      try {
        const fresh = await measure(metric);
        return fresh && { reading: last?.reading, ...fresh };
      } catch (error) {
        if (error === sampling.signal.reason) return last;
        const badQuery = metric.query !== undefined && isFailure(error, 'InvalidInput');
        return { reading: last?.reading, problem: redact(messageOf(error)), badQuery };
      }
    };
    this.#measurements = await Promise.all(this.#spec.metrics.map(renew));
  }

  /** CPU and memory share one request. */
  #measurer(sampling: Sampling): (metric: Metric) => Promise<Measurement | undefined> {
    let pods: Promise<PodUsage[]> | undefined;
    let taskGroups: Promise<TaskGroupSample> | undefined;
    return async (metric) => {
      switch (sourceOf(metric, this.#spec.scaleTargetRef)) {
        case 'prometheus': {
          const { value, problem } = await sampling.prometheus.ask(metric.query ?? '');
          return { reading: { value, at: Date.now() }, problem };
        }
        case 'pods':
          return measurePods(metric, await (pods ??= this.#samplePods(sampling)), Date.now());
        case 'cadvisor':
          return (await (taskGroups ??= this.#sampleTaskGroups(sampling))).measure(metric.name);
        default:
          return undefined;
      }
    };
  }

  async #samplePods({ cluster, observer, rules, signal }: Sampling): Promise<PodUsage[]> {
    const namespace = this.#namespace;
    if (this.#selector === undefined || Date.now() > this.#selector.expires) {
      const text = await readPodSelector(cluster, namespace, this.#spec.scaleTargetRef, { signal });
      this.#selector = { text, expires: Date.now() + SELECTOR_LIFETIME };
    }
    const pods = { namespace, selector: this.#selector.text, lifetime: rules.metricLifetime };
    return readPodUsage(cluster, observer, pods, { signal });
  }

  async #sampleTaskGroups({ cadvisor, taskGroups }: Sampling): Promise<TaskGroupSample> {
    const groups = await taskGroups(this.#namespace, this.#application);
    const sample = await sampleTaskGroups(cadvisor, groups, this.#round);
    this.#round = sample.round;
    return sample;
  }
}

function subjectOf({ record: { spec, status }, target }: Resolved): string {
  const measured = spec?.metrics.map((metric) => [metric.type, metric.name, metric.query, metric.target.type]);
  return target.gate === undefined ? JSON.stringify([target.id, target.live, status.ScaleNumber, measured]) : '';
}
