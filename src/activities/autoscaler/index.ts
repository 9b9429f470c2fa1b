import { Cadvisor } from '../../adapters/bcs/cadvisor.ts';
import { Driver } from '../../adapters/bcs/driver.ts';
import { sampleTaskGroups } from '../../adapters/bcs/task-group-sampler.ts';
import { Prometheus } from '../../adapters/prometheus/prometheus.ts';
import { attributionFields, type Attribution } from '../../domain/attribution.ts';
import type { KnownState, ScaleOrder, ScaleOutcome, WatchReport } from '../../domain/autoscaler/loop.ts';
import type { AutoscalerName } from '../../domain/autoscaler/names.ts';
import { checkTiming, DEFAULT_OPTIONS, optionFields, rulesOf } from '../../domain/autoscaler/options.ts';
import type { AutoscalerOptions, Rules } from '../../domain/autoscaler/options.ts';
import { fields, validate } from '../../domain/validate.ts';
import { resolveOneCluster, whereFields, type ClusterRef } from '../../domain/where.ts';
import type { MetricSources } from '../../kube/autoscaler/collector.ts';
import { explain, type DecisionPreview } from '../../kube/autoscaler/explain.ts';
import { Monitor } from '../../kube/autoscaler/monitor.ts';
import { recordScale, scaleTarget } from '../../kube/autoscaler/scale.ts';
import { watchUntilReport } from '../../kube/autoscaler/watch.ts';
import { activity } from '../support/attempt.ts';
import type { Dependencies } from '../support/dependencies.ts';
import { onCluster } from './on-cluster.ts';
import { createStoreActivities, nameFields, type StoreActivities, type StoreActivity } from './store.ts';

export interface LoopSetup {
  cluster: ClusterRef;
  options: Required<AutoscalerOptions>;
  rules: Rules;
  who: Attribution;
}

/** What the workflow `autoscalerStore` can be asked. */
export interface AutoscalerOperations extends StoreActivities {
  explainAutoscaler: StoreActivity<AutoscalerName & { options?: AutoscalerOptions }, DecisionPreview>;
}

export interface AutoscalerActivities extends AutoscalerOperations {
  checkAutoscalerInput: (input: unknown) => Promise<LoopSetup>;
  watchAutoscalers: (input: { context: string; rules: Rules; known: KnownState }) => Promise<WatchReport>;
  scaleAutoscalerTarget: (input: { context: string; order: ScaleOrder }) => Promise<ScaleOutcome>;
  recordAutoscalerScale: (input: { context: string; order: ScaleOrder }) => Promise<void>;
}

const inputSchema = fields({ ...whereFields, ...attributionFields, ...optionFields });
const explainSchema = fields({ ...nameFields, options: fields(optionFields).default({}) });

export function createAutoscalerActivities(dependencies: Dependencies): AutoscalerActivities {
  const { clusters, settings, log } = dependencies;
  const driver = new Driver(settings);
  const cadvisor = new Cadvisor(settings.cadvisorPort);
  const sources: MetricSources = {
    prometheus: new Prometheus(settings),
    sampleTaskGroups: (groups, previous) => sampleTaskGroups(cadvisor, groups, previous),
  };
  const monitors = new Map<string, Monitor>();
  const monitorOf = (context: string): Monitor => {
    const monitor = monitors.get(context) ?? new Monitor(sources, log);
    monitors.set(context, monitor);
    return monitor;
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
    watchAutoscalers: onCluster(dependencies, (access, input, attempt) => {
      driver.registerKindOnce(log);
      return watchUntilReport(monitorOf(input.context), access, input, attempt.report);
    }),
    scaleAutoscalerTarget: onCluster(dependencies, (access, { order }) => scaleTarget(access, driver, order)),
    recordAutoscalerScale: onCluster(dependencies, (access, { order }) => recordScale(access, order)),
    explainAutoscaler: onCluster(dependencies, (access, { context, request }) => {
      const { options, ...name } = validate(explainSchema, request);
      return explain(monitorOf(context), access, rulesOf(options), name);
    }),
  };
}
