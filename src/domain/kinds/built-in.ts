// The kinds that kubetide knows. docs/kinds.md lists them, with their traps.
import { MAX_INT32 } from '../replicas.ts';
import type { KindEntry } from './entry.ts';

const REPLICAS = { path: '/spec/replicas', default: 1 };
const SUSPEND = { path: '/spec/suspend', value: true };

const OBSERVED = 'status.?observedGeneration.orValue(0) >= metadata.generation';
const HAS_OLD_PODS = 'status.?replicas.orValue(0) > status.?updatedReplicas.orValue(0)';

const hasCondition = (test: string): string => `status.?conditions.orValue([]).exists(c, ${test})`;
const isTrue = (type: string): string => hasCondition(`c.type == '${type}' && c.status == 'True'`);
const hasKey = (map: 'labels' | 'annotations', key: string): string => `'${key}' in metadata.?${map}.orValue({})`;

const KUEUE = {
  when: hasKey('labels', 'kueue.x-k8s.io/queue-name'),
  risk: 'owned',
  reason: 'Kueue decides when it runs',
} as const;

function monitoring(plural: string, shards: string): KindEntry {
  return {
    kind: `${plural}.monitoring.coreos.com`,
    size: REPLICAS,
    // Available is also true at zero.
    ready: `${isTrue('Available')} && status.?availableReplicas.orValue(0) >= spec.?replicas.orValue(1) * (${shards})`,
    pods: { each: shards, ready: '/status/availableReplicas', resources: '/spec/resources' },
    unsafe: [
      {
        when: "spec.?persistentVolumeClaimRetentionPolicy.?whenScaled.orValue('') == 'Delete'",
        risk: 'volume-loss',
        reason: 'scaling it down deletes volumes (whenScaled: Delete)',
      },
    ],
    cautions: [{ change: 'sleep', when: '!has(spec.storage)', reason: 'it has no volume, so a sleep loses its data' }],
  };
}

/** The operator reads 0 shards as 1. */
const SHARDS = 'spec.?shards.orValue(1) > 1 ? spec.shards : 1';

function strimzi(plural: string, replicas: number): KindEntry {
  return {
    kind: `${plural}.kafka.strimzi.io`,
    size: { ...REPLICAS, default: replicas },
    ready: `${OBSERVED} && ${isTrue('Ready')}`,
    pods: { resources: '/spec/resources' },
    cautions: [
      {
        change: 'resize',
        reason:
          "Strimzi copies labels to pods, so a hold may restart them: add kubetide.dev/held to the operator's STRIMZI_LABELS_EXCLUSION_PATTERN",
      },
    ],
  };
}

const NO_KAFKA_SLEEP =
  'Strimzi has no field that stops a Kafka cluster, it keeps brokers that hold partitions, and a smaller node pool can delete volumes';

/** By the name of the kind. */
const ENTRIES = {
  Deployment: { kind: 'deployments.apps', size: REPLICAS, oldPods: HAS_OLD_PODS },
  // From zero, a StatefulSet starts only the newest revision, whatever its partition.
  StatefulSet: { kind: 'statefulsets.apps', size: REPLICAS, oldPods: HAS_OLD_PODS },
  HorizontalPodAutoscaler: {
    kind: 'horizontalpodautoscalers.autoscaling',
    role: 'scaler',
    bounds: {
      min: { path: '/spec/minReplicas', default: 1 },
      max: { path: '/spec/maxReplicas', default: 1 },
      least: 1,
    },
    scaler: { target: '/spec/scaleTargetRef' },
  },
  CronJob: {
    kind: 'cronjobs.batch',
    role: 'schedule',
    sleep: SUSPEND,
    cautions: [
      {
        change: 'sleep',
        when: '!has(spec.startingDeadlineSeconds)',
        reason: 'it will run its last missed job on waking: set startingDeadlineSeconds to prevent that',
      },
    ],
  },
  DaemonSet: {
    kind: 'daemonsets.apps',
    sleep: { path: '/spec/template/spec/nodeSelector/kubetide.dev~1asleep', value: 'true' },
    ready: `${OBSERVED} && status.?numberReady.orValue(0) >= status.?desiredNumberScheduled.orValue(0)`,
    asleep: `${OBSERVED} && status.?currentNumberScheduled.orValue(0) + status.?numberMisscheduled.orValue(0) == 0`,
    oldPods: 'status.?currentNumberScheduled.orValue(0) > status.?updatedNumberScheduled.orValue(0)',
    pods: {
      each: 'status.?desiredNumberScheduled.orValue(0)',
      ready: '/status/numberReady',
      total: '/status/currentNumberScheduled',
    },
  },
  Job: {
    kind: 'jobs.batch',
    sleep: SUSPEND,
    ready: `!${isTrue('Suspended')}`,
    asleep: 'status.?active.orValue(0) + status.?terminating.orValue(0) == 0',
    pods: { each: 'spec.?parallelism.orValue(1)', ready: '/status/ready', total: '/status/active' },
    ignore: {
      when: hasCondition("c.type in ['Complete', 'Failed'] && c.status == 'True'"),
      reason: 'it has finished',
    },
    unsafe: [KUEUE],
    cautions: [{ change: 'sleep', reason: 'its running pods are deleted, and begin again on waking' }],
  },
  // A maxUnavailable of 0 would forbid every eviction.
  PodDisruptionBudget: {
    kind: 'poddisruptionbudgets.policy',
    role: 'budget',
    sleep: [
      { path: '/spec/minAvailable', value: 0 },
      { path: '/spec/maxUnavailable', value: '100%' },
    ],
  },

  ScaledObject: {
    kind: 'scaledobjects.keda.sh',
    role: 'scaler',
    bounds: {
      min: { path: '/spec/minReplicaCount', default: 0 },
      max: { path: '/spec/maxReplicaCount', default: 100 },
    },
    sleep: { path: '/metadata/annotations/autoscaling.keda.sh~1paused-replicas', value: '0' },
    scaler: {
      target: '/spec/scaleTargetRef',
      idles: 'has(spec.idleReplicaCount)',
      frozenBy: ['autoscaling.keda.sh/paused', 'autoscaling.keda.sh/paused-scale-out'],
    },
  },
  ScaledJob: {
    kind: 'scaledjobs.keda.sh',
    bounds: {
      min: { path: '/spec/minReplicaCount', default: 0 },
      max: { path: '/spec/maxReplicaCount', default: 100 },
    },
    sleep: { path: '/metadata/annotations/autoscaling.keda.sh~1paused', value: 'true' },
    ready: `${isTrue('Ready')} && !${isTrue('Paused')}`,
    asleep: isTrue('Paused'),
    pods: { resources: '/spec/jobTargetRef/template/spec/containers' },
    unsafe: [
      {
        change: 'resize',
        when: "spec.?rolloutStrategy.orValue(spec.?rollout.?strategy.orValue('')) != 'gradual'",
        risk: 'irreversible',
        reason: 'KEDA deletes its running Jobs at any change of the spec, unless rollout.strategy is gradual',
      },
    ],
  },

  Rollout: {
    kind: 'rollouts.argoproj.io',
    size: REPLICAS,
    // Old pods that linger after a promotion no longer serve.
    oldPods: `${HAS_OLD_PODS} && status.?stableRS.orValue('') != status.?currentPodHash.orValue('')`,
  },
  CronWorkflow: {
    kind: 'cronworkflows.argoproj.io',
    role: 'schedule',
    sleep: SUSPEND,
  },

  // Their /scale sets the shards.
  Prometheus: monitoring('prometheuses', SHARDS),
  PrometheusAgent: monitoring('prometheusagents', SHARDS),
  Alertmanager: monitoring('alertmanagers', '1'),

  Cluster: {
    kind: 'clusters.postgresql.cnpg.io',
    size: { path: '/spec/instances', lowering: 'volume-loss' },
    sleep: { path: '/metadata/annotations/cnpg.io~1hibernation', value: 'on' },
    // Its phase stays healthy while it hibernates.
    ready: `!${hasCondition("c.type == 'cnpg.io/hibernation'")} && status.?readyInstances.orValue(0) >= spec.instances`,
    asleep: isTrue('cnpg.io/hibernation'),
    pods: { ready: '/status/readyInstances', total: '/status/instances', resources: '/spec/resources' },
    cautions: [{ change: 'sleep', when: 'has(spec.backup)', reason: 'its backups fail while it sleeps' }],
  },
  Pooler: {
    kind: 'poolers.postgresql.cnpg.io',
    size: { path: '/spec/instances', default: 1 },
    pods: { ready: '/status/instances', total: '/status/instances', in: { kind: 'Deployment' } },
  },
  postgresql: {
    kind: 'postgresqls.acid.zalan.do',
    size: { path: '/spec/numberOfInstances' },
    ready: "status.?PostgresClusterStatus.orValue('') == 'Running'",
    pods: { resources: '/spec/resources', in: { kind: 'StatefulSet' } },
  },
  PerconaXtraDBCluster: {
    kind: 'perconaxtradbclusters.pxc.percona.com',
    size: { path: '/spec/pxc/size', only: [3, 5] },
    sleep: { path: '/spec/pause', value: true },
    ready: `${OBSERVED} && status.?state.orValue('') == 'ready'`,
    asleep: "status.?state.orValue('') == 'paused'",
    pods: { ready: '/status/pxc/ready', total: '/status/pxc/size', resources: '/spec/pxc/resources' },
  },
  RabbitmqCluster: {
    kind: 'rabbitmqclusters.rabbitmq.com',
    size: REPLICAS,
    ready: isTrue('AllReplicasReady'),
    asleep: `!${isTrue('AllReplicasReady')}`,
    pods: { resources: '/spec/resources', in: { kind: 'StatefulSet', suffix: '-server' } },
    unsafe: [
      {
        change: 'resize',
        risk: 'irreversible',
        reason: 'its operator scales down only to zero, so no other change of the size can be undone',
      },
    ],
  },

  KafkaConnect: strimzi('kafkaconnects', 3),
  KafkaMirrorMaker2: strimzi('kafkamirrormaker2s', 3),
  KafkaBridge: strimzi('kafkabridges', 1),
  Kafka: { kind: 'kafkas.kafka.strimzi.io', refused: NO_KAFKA_SLEEP },
  KafkaNodePool: { kind: 'kafkanodepools.kafka.strimzi.io', refused: NO_KAFKA_SLEEP },

  Kibana: {
    kind: 'kibanas.kibana.k8s.elastic.co',
    size: { path: '/spec/count', default: 0 },
    pods: { ready: '/status/availableNodes', total: '/status/count', resources: '/spec/podTemplate/spec/containers' },
  },
  Elasticsearch: {
    kind: 'elasticsearches.elasticsearch.k8s.elastic.co',
    refused: 'its operator demands a master node at all times, and deletes the volume of each node that is removed',
  },

  RayCluster: {
    kind: 'rayclusters.ray.io',
    sleep: SUSPEND,
    ready: `${isTrue('HeadPodReady')} && status.?readyWorkerReplicas.orValue(0) >= status.?desiredWorkerReplicas.orValue(0)`,
    asleep: isTrue('RayClusterSuspended'),
    pods: { each: '1 + status.?desiredWorkerReplicas.orValue(0)', ready: '/status/readyWorkerReplicas' },
    unsafe: [KUEUE],
    cautions: [{ change: 'sleep', reason: 'its head and workers are deleted, with the jobs that run on them' }],
  },
  VirtualMachine: {
    kind: 'virtualmachines.kubevirt.io',
    sleep: [
      { path: '/spec/runStrategy', value: 'Halted', awake: 'Always' },
      { path: '/spec/running', value: false },
    ],
    ready: 'status.?ready.orValue(false)',
    asleep: "status.?printableStatus.orValue('') == 'Stopped'",
    pods: { resources: '/spec/template/spec/domain/resources' },
    unsafe: [
      {
        when: "spec.?runStrategy.orValue('') in ['Manual', 'Once']",
        risk: 'irreversible',
        reason: 'with runStrategy Manual it would not start again, and with Once it would run anew',
      },
    ],
    cautions: [{ change: 'sleep', reason: 'it is shut down, which loses its memory and its ephemeral disks' }],
  },
  AutoscalingRunnerSet: {
    kind: 'autoscalingrunnersets.actions.github.com',
    bounds: { min: { path: '/spec/minRunners', default: 0 }, max: { path: '/spec/maxRunners', default: MAX_INT32 } },
    ready:
      "status.?phase.orValue('Running') == 'Running' && status.?currentRunners.orValue(0) >= spec.?minRunners.orValue(0)",
    pods: { ready: '/status/runningEphemeralRunners', total: '/status/currentRunners' },
  },

  MachineDeployment: {
    kind: 'machinedeployments.cluster.x-k8s.io',
    role: 'nodes',
    size: REPLICAS,
    unsafe: [
      {
        when: hasKey('labels', 'topology.cluster.x-k8s.io/owned'),
        risk: 'owned',
        reason: "its Cluster's topology may set its replicas",
      },
      {
        when: hasKey('annotations', 'cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size'),
        risk: 'owned',
        reason: 'cluster-autoscaler sets its replicas',
      },
    ],
  },
  CapacityBuffer: {
    kind: 'capacitybuffers.autoscaling.x-k8s.io',
    role: 'nodes',
    // Of replicas and percentage, the larger wins.
    size: { ...REPLICAS, unsetAtZero: '/spec/percentage' },
    pods: { ready: '/status/replicas' },
    unsafe: [
      {
        change: 'resize',
        when: '!has(spec.replicas) && !has(spec.percentage)',
        reason: 'it fills its limits, and a number of replicas could make it smaller',
      },
    ],
  },
} satisfies Record<string, KindEntry>;

export const BUILT_IN_KINDS: Readonly<Record<keyof typeof ENTRIES, KindEntry>> = ENTRIES;
