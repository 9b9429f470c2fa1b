// An object of each built-in kind, what a sleep must write to it, and what its operator would report.
// No operator runs in the tests. The specs are valid under the operators' own definitions.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { BUILT_IN_KINDS } from '../../src/domain/kinds/built-in.ts';
import { resourceOf } from '../../src/domain/kinds/entry.ts';

interface Sample {
  version: string;
  spec: object;
  annotations?: object;
  /** What its `/scale` sets. */
  scale?: string;
  /** Its definition has the spec owned as a whole. */
  isAtomic?: true;
  /** Part of the object while it sleeps. A null is a key that must be gone. */
  slept: object;
  /** Its status once it is Ready, and once it is asleep. Each is the other's stale status. */
  statuses?: [ready: object, asleep: object];
}

const containers = [{ name: 'app', image: 'example/app:1' }];
const selector = { matchLabels: { app: 'a' } };
const template = { metadata: { labels: { app: 'a' } }, spec: { containers } };
const jobTemplate = { spec: { containers, restartPolicy: 'Never' } };
const conditions = (types: Record<string, boolean>) => ({
  conditions: Object.entries(types).map(([type, holds]) => ({ type, status: holds ? 'True' : 'False' })),
});
const annotated = (annotations: object) => ({ metadata: { annotations } });
const SUSPENDED = { spec: { suspend: true } };

const replicated = (version: string, spec: object, statuses?: Sample['statuses']): Sample => ({
  version,
  spec: { replicas: 3, ...spec },
  scale: '.spec.replicas',
  slept: { spec: { replicas: 0 } },
  statuses: statuses ?? [{ replicas: 3, updatedReplicas: 3, readyReplicas: 3 }, { replicas: 0 }],
});
const strimzi = replicated('v1', {}, [{ observedGeneration: 1, replicas: 3, ...conditions({ Ready: true }) }, {}]);
const prometheus: Sample = {
  version: 'v1',
  spec: { shards: 2 },
  scale: '.spec.shards',
  slept: { spec: { replicas: 0, shards: 2 } },
  statuses: [
    { replicas: 2, availableReplicas: 2, ...conditions({ Available: true }) },
    { replicas: 0, availableReplicas: 0, ...conditions({ Available: true }) },
  ],
};

export const SAMPLES: Record<string, Sample> = {
  Deployment: replicated('v1', { selector, template }),
  StatefulSet: replicated('v1', { selector, template }),
  HorizontalPodAutoscaler: {
    version: 'v2',
    spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'a' }, minReplicas: 2, maxReplicas: 5 },
    slept: { spec: { minReplicas: 2, maxReplicas: 5 } },
  },
  CronJob: {
    version: 'v1',
    spec: { schedule: '0 0 1 1 *', jobTemplate: { spec: { template: jobTemplate } } },
    slept: SUSPENDED,
  },
  DaemonSet: {
    version: 'v1',
    spec: { selector, template: { ...template, spec: { containers, nodeSelector: { disk: 'ssd' } } } },
    slept: { spec: { template: { spec: { nodeSelector: { disk: 'ssd', 'kubetide.dev/asleep': 'true' } } } } },
    statuses: [
      {
        observedGeneration: 1,
        desiredNumberScheduled: 4,
        currentNumberScheduled: 4,
        updatedNumberScheduled: 4,
        numberReady: 4,
      },
      { observedGeneration: 1, desiredNumberScheduled: 0, currentNumberScheduled: 0, numberReady: 0 },
    ],
  },
  Job: {
    version: 'v1',
    spec: { template: jobTemplate },
    slept: SUSPENDED,
    statuses: [{ active: 1, ...conditions({ Suspended: false }) }, conditions({ Suspended: true })],
  },
  PodDisruptionBudget: {
    version: 'v1',
    spec: { selector, maxUnavailable: '25%' },
    slept: { spec: { maxUnavailable: '100%', minAvailable: null } },
  },
  ScaledObject: {
    version: 'v1alpha1',
    spec: {
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'StatefulSet', name: 'a' },
      minReplicaCount: 1,
      triggers: [{ type: 'cpu', metadata: {} }],
    },
    slept: annotated({ 'autoscaling.keda.sh/paused-replicas': '0' }),
  },
  ScaledJob: {
    version: 'v1alpha1',
    spec: { jobTargetRef: { template: jobTemplate }, maxReplicaCount: 5, triggers: [{ type: 'cron', metadata: {} }] },
    slept: { ...annotated({ 'autoscaling.keda.sh/paused': 'true' }), spec: { maxReplicaCount: 5 } },
    statuses: [conditions({ Ready: true, Paused: false }), conditions({ Ready: true, Paused: true })],
  },
  Rollout: replicated('v1alpha1', { selector, template }),
  CronWorkflow: {
    version: 'v1alpha1',
    spec: { schedules: ['0 0 1 1 *'], workflowSpec: {} },
    isAtomic: true,
    slept: SUSPENDED,
  },
  Prometheus: prometheus,
  PrometheusAgent: { ...prometheus, version: 'v1alpha1' },
  Alertmanager: replicated('v1', {}, [
    { replicas: 3, availableReplicas: 3, ...conditions({ Available: true }) },
    conditions({ Available: true }),
  ]),
  Cluster: {
    version: 'v1',
    spec: { instances: 3, storage: { size: '1Gi' } },
    annotations: { 'cnpg.io/hibernation': 'off' },
    scale: '.spec.instances',
    slept: { ...annotated({ 'cnpg.io/hibernation': 'on' }), spec: { instances: 3 } },
    statuses: [
      { instances: 3, readyInstances: 3 },
      { instances: 3, readyInstances: 3, ...conditions({ 'cnpg.io/hibernation': true }) },
    ],
  },
  Pooler: {
    version: 'v1',
    spec: { instances: 2 },
    scale: '.spec.instances',
    slept: { spec: { instances: 0 } },
    statuses: [{ instances: 2 }, {}],
  },
  postgresql: {
    version: 'v1',
    spec: { numberOfInstances: 2, postgresql: { version: '17' }, teamId: 'a', volume: { size: '1Gi' } },
    slept: { spec: { numberOfInstances: 0 } },
  },
  PerconaXtraDBCluster: {
    version: 'v1',
    spec: { pxc: { size: 3 } },
    scale: '.spec.pxc.size',
    slept: { spec: { pause: true, pxc: { size: 3 } } },
    statuses: [
      { observedGeneration: 1, state: 'ready' },
      { observedGeneration: 1, state: 'paused' },
    ],
  },
  RabbitmqCluster: {
    version: 'v1beta1',
    spec: { replicas: 3 },
    slept: { spec: { replicas: 0 } },
    statuses: [conditions({ AllReplicasReady: true }), conditions({ AllReplicasReady: false })],
  },
  KafkaConnect: strimzi,
  KafkaMirrorMaker2: strimzi,
  KafkaBridge: strimzi,
  Kibana: {
    version: 'v1',
    spec: { count: 2 },
    scale: '.spec.count',
    slept: { spec: { count: 0 } },
    statuses: [{ count: 2, availableNodes: 2 }, {}],
  },
  RayCluster: {
    version: 'v1',
    spec: {
      headGroupSpec: { rayStartParams: {}, template },
      workerGroupSpecs: [{ groupName: 'workers', replicas: 2, minReplicas: 0, maxReplicas: 4, template }],
    },
    slept: SUSPENDED,
    statuses: [
      { desiredWorkerReplicas: 2, readyWorkerReplicas: 2, ...conditions({ HeadPodReady: true }) },
      conditions({ HeadPodReady: false, RayClusterSuspended: true }),
    ],
  },
  VirtualMachine: {
    version: 'v1',
    spec: { runStrategy: 'RerunOnFailure' },
    slept: { spec: { runStrategy: 'Halted', running: null } },
    statuses: [{ ready: true, printableStatus: 'Running', observedGeneration: 0 }, { printableStatus: 'Stopped' }],
  },
  AutoscalingRunnerSet: {
    version: 'v1alpha1',
    spec: { minRunners: 2 },
    slept: { spec: { minRunners: 0, maxRunners: 0 } },
    statuses: [{ phase: 'Running', currentRunners: 2 }, { phase: 'Running' }],
  },
  MachineDeployment: replicated('v1beta2', {}),
  CapacityBuffer: {
    version: 'v1beta1',
    spec: { replicas: 2, percentage: 20 },
    slept: { spec: { replicas: 0, percentage: null } },
    statuses: [{ replicas: 2 }, {}],
  },
};

export function sampleOf(kind: string, namespace: string, name = 'a', spec: object = {}) {
  const { version, annotations, spec: own } = SAMPLES[kind]!;
  const apiVersion = `${resourceOf(BUILT_IN_KINDS[kind]).group}/${version}`;
  const metadata = { namespace, name, labels: { team: 'shop' }, annotations };
  return { apiVersion, kind, metadata, spec: { ...own, ...spec } };
}

const ANYTHING = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

interface StandIn {
  kind: string;
  /** `PLURAL.GROUP` */
  name: string;
  version?: string;
  scale?: string;
  /** By default it takes any fields. */
  spec?: object;
}

export function standInDefinition({ kind, name, version = 'v1', scale, spec }: StandIn) {
  const { plural, group } = resourceOf({ kind: name });
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec: spec ?? ANYTHING, status: ANYTHING } } };
  const subresources = {
    status: {},
    scale: scale && { specReplicasPath: scale, statusReplicasPath: '.status.replicas' },
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name, annotations: { 'api-approved.kubernetes.io': 'unapproved, a stand-in' } },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema, subresources }],
    },
  };
}

/** For each custom kind: the operator's own definition, if `KIND_DEFINITIONS` is a folder with its `PLURAL.GROUP.yaml`. */
export function definitions() {
  return Object.entries(BUILT_IN_KINDS)
    .filter(([, { kind: name }]) => resourceOf({ kind: name }).group.includes('.'))
    .map(([kind, { kind: name }]) => {
      const file = process.env.KIND_DEFINITIONS && join(process.env.KIND_DEFINITIONS, `${name}.yaml`);
      if (file && existsSync(file)) return parse(readFileSync(file, 'utf8'), { uniqueKeys: false });
      const { version, scale, isAtomic } = SAMPLES[kind] ?? {};
      const spec = isAtomic && { ...ANYTHING, 'x-kubernetes-map-type': 'atomic' };
      return standInDefinition({ kind, name, version, scale, spec });
    });
}
