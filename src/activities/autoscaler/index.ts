import { Cadvisor } from '../../adapters/bcs/cadvisor.ts';
import { Driver } from '../../adapters/bcs/driver.ts';
import { attributionFields, type Attribution } from '../../domain/attribution.ts';
import { driverRefusal } from '../../domain/autoscaler/bcs.ts';
import type { Known, News, ScaleOrder, ScaleOutcome } from '../../domain/autoscaler/loop.ts';
import {
  checkTiming,
  DEFAULT_OPTIONS,
  optionFields,
  rulesOf,
  type AutoscalerOptions,
  type Rules,
} from '../../domain/autoscaler/options.ts';
import type { AutoscalerName } from '../../domain/autoscaler/names.ts';
import { MINUTE } from '../../domain/duration.ts';
import { KubetideError, messageOf } from '../../domain/errors.ts';
import { checkNamespace, checkReplicas } from '../../domain/limits.ts';
import { fields, validate } from '../../domain/validate.ts';
import { resolveOneCluster, whereFields, type ClusterRef } from '../../domain/where.ts';
import { indexTaskGroups } from '../../kube/autoscaler/reads.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import type { Observer } from '../../kube/client/observer.ts';
import { Prometheus } from '../../adapters/prometheus/prometheus.ts';
import { activity } from '../support/attempt.ts';
import type { Dependencies } from '../support/dependencies.ts';
import { discreetActivity } from './redacted.ts';
import { explain, type Explanation } from '../../kube/autoscaler/explain.ts';
import type { Sampling } from '../../kube/autoscaler/collector.ts';
import { Monitor } from '../../kube/autoscaler/monitor.ts';
import { recordScale, scaleTarget } from '../../kube/autoscaler/scale.ts';
import { createStoreActivities, nameFields, type StoreActivities, type StoreActivity } from './store.ts';
import { watchForNews } from '../../kube/autoscaler/watch.ts';

export interface LoopSetup {
  cluster: ClusterRef;
  options: Required<AutoscalerOptions>;
  rules: Rules;
  who: Attribution;
}

/** What the workflow `autoscalerStore` can be asked. */
export interface AutoscalerOperations extends StoreActivities {
  explainAutoscaler: StoreActivity<AutoscalerName & { options?: AutoscalerOptions }, Explanation>;
}

export interface AutoscalerActivities extends AutoscalerOperations {
  checkAutoscalerInput: (input: unknown) => Promise<LoopSetup>;
  watchAutoscalers: (input: { context: string; rules: Rules; known: Known }) => Promise<News>;
  scaleAutoscalerTarget: (input: { context: string; order: ScaleOrder }) => Promise<ScaleOutcome>;
  recordAutoscalerScale: (input: { context: string; order: ScaleOrder }) => Promise<void>;
}

const inputSchema = fields({ ...whereFields, ...attributionFields, ...optionFields });
const explainSchema = fields({ ...nameFields, options: fields(optionFields).default({}) });

export function createAutoscalerActivities(dependencies: Dependencies): AutoscalerActivities {
  const { clusters, settings, log } = dependencies;
  const driver = new Driver(settings);
  const sources = { cadvisor: new Cadvisor(settings.cadvisorPort), prometheus: new Prometheus(settings) };
  const monitors = new Map<string, Monitor>();
  let registerAt = settings.bcsDriver === undefined ? Infinity : 0;

  const monitorOf = (context: string): Monitor => {
    const monitor = monitors.get(context) ?? new Monitor(log);
    monitors.set(context, monitor);
    return monitor;
  };
  const bcsRefusalOf = (context: string): string | undefined => driverRefusal(settings, clusters.directory(), context);
  const samplingOf = (cluster: Cluster, observer: Observer, rules: Rules, signal: AbortSignal): Sampling => ({
    ...sources,
    cluster,
    observer,
    limits: settings,
    bcsRefusal: bcsRefusalOf(cluster.context),
    taskGroups: indexTaskGroups(observer),
    rules,
    signal,
  });
  const registerKindOnce = (): void => {
    if (Date.now() < registerAt) return;
    registerAt = Infinity;
    driver.registerKind().catch((error: unknown) => {
      registerAt = Date.now() + 5 * MINUTE;
      log.warn('The kind autoscaler was not registered with BCS', { cause: messageOf(error) });
    });
  };

  return {
    ...createStoreActivities(dependencies),

    checkAutoscalerInput: activity((input) => {
      const { cluster, clientset, clusters: globs, by, reason, ...options } = validate(inputSchema, input ?? {});
      checkTiming(options);
      return {
        cluster: resolveOneCluster(clusters.directory(), { cluster, clientset, clusters: globs }),
        options: { ...DEFAULT_OPTIONS, ...options },
        rules: rulesOf(options),
        who: { by, reason },
      };
    }),

    watchAutoscalers: discreetActivity(async ({ context, rules, known }, attempt) => {
      const cluster = clusters.get(context);
      registerKindOnce();
      return cluster.observe(attempt.signal, (observer) =>
        watchForNews(monitorOf(context), () => samplingOf(cluster, observer, rules, attempt.signal), known, attempt),
      );
    }),

    scaleAutoscalerTarget: discreetActivity(async ({ context, order }, attempt) => {
      checkNamespace(settings, order.namespace);
      checkReplicas(settings, 'to', order.to);
      const cluster = clusters.get(context);
      const refusal = order.target.apiVersion === undefined ? bcsRefusalOf(context) : undefined;
      if (refusal !== undefined) throw new KubetideError('Forbidden', refusal);
      return scaleTarget(cluster, driver, order, attempt);
    }),

    recordAutoscalerScale: discreetActivity(async ({ context, order }, attempt) =>
      recordScale(clusters.get(context), order, attempt),
    ),

    explainAutoscaler: discreetActivity(async ({ context, request }, { signal }) => {
      const { options, ...name } = validate(explainSchema, request);
      const cluster = clusters.get(context);
      return cluster.observe(signal, (observer) =>
        explain(monitorOf(context), samplingOf(cluster, observer, rulesOf(options), signal), name),
      );
    }),
  };
}
