// A stand-in for KEDA 2.20 on a real API server. Like KEDA it has two parts: a reconciler, which runs when a
// ScaledObject's spec, its pause or its HPA changes, and a poll of the triggers, which moves the workload to and from 0.
// Nobody serves the metric of the HPA that it makes, so the real HPA controller only keeps the size within the bounds.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Admin } from '../../src/sandbox/kubernetes/admin.ts';
import { waitUntil } from '../../src/sandbox/process/wait.ts';

export const PAUSED_REPLICAS = 'autoscaling.keda.sh/paused-replicas';
export const PAUSED = 'autoscaling.keda.sh/paused';
export const PAUSED_SCALE_IN = 'autoscaling.keda.sh/paused-scale-in';
export const PAUSED_SCALE_OUT = 'autoscaling.keda.sh/paused-scale-out';
/** On a ScaledObject: what its triggers report. Without it they are idle. */
export const TRIGGER = 'sandbox.kubetide.dev/trigger';

/** `needs-pods` is a trigger that reads the service itself: it fails while no pod is Ready, and is idle otherwise. */
export type Trigger = 'active' | 'idle' | 'failing' | 'needs-pods';

const KIND = { apiVersion: 'keda.sh/v1alpha1', kind: 'ScaledObject' };
const HPA = { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler' };
const FINALIZER = 'finalizer.keda.sh';
const NAME_LABEL = 'scaledobject.keda.sh/name';
/** KEDA names no field manager, so the API server takes the name of its program. */
const AS_KEDA = { fieldManager: 'keda' };
const RETRY_DELAY = 250;

const count = (minimum: number) => ({ type: 'integer', minimum });
const open = (properties: object) => ({ type: 'object', 'x-kubernetes-preserve-unknown-fields': true, properties });

const SCALED_OBJECT_CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'scaledobjects.keda.sh' },
  spec: {
    group: 'keda.sh',
    scope: 'Namespaced',
    names: { kind: 'ScaledObject', plural: 'scaledobjects', shortNames: ['so'] },
    versions: [
      {
        name: 'v1alpha1',
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: { openAPIV3Schema: open({ spec: open({ minReplicaCount: count(0), maxReplicaCount: count(1) }) }) },
      },
    ],
  },
};

interface ScaledObjectOptions {
  namespace: string;
  name: string;
  min?: number;
  max?: number;
  /** By default, the Deployment of the same name. */
  target?: { apiVersion: string; kind: string; metadata: { name?: string } };
  trigger?: Trigger;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  /** Added to the spec. */
  spec?: object;
}

/** It is polled every second and has no cooldown, where KEDA's defaults are 30 seconds and five minutes. */
export const serveScaledObjects = (admin: Admin) =>
  waitUntil('the ScaledObject kind was served', async () => {
    await admin.apply(SCALED_OBJECT_CRD);
    return admin.list(KIND);
  });

export function scaledObject({ min, max, target, trigger, annotations, spec, ...metadata }: ScaledObjectOptions) {
  const { apiVersion, kind, metadata: { name } = metadata } = target ?? {};
  return {
    ...KIND,
    metadata: { ...metadata, annotations: { ...annotations, ...(trigger && { [TRIGGER]: trigger }) } },
    spec: {
      scaleTargetRef: { apiVersion, kind, name },
      minReplicaCount: min,
      maxReplicaCount: max,
      pollingInterval: 1,
      cooldownPeriod: 0,
      triggers: [{ type: 'metrics-api', metadata: {} }],
      ...spec,
    },
  };
}

const annotationsOf = (scaled) => scaled.metadata.annotations ?? {};
/** As in KEDA, a value that is not a boolean counts as true. */
const isSet = (scaled, key: string) => !/^(0|f|F|false|False|FALSE)$/.test(annotationsOf(scaled)[key] ?? 'false');
const isPaused = (scaled) => PAUSED_REPLICAS in annotationsOf(scaled) || isSet(scaled, PAUSED);

/** Only a change of this makes KEDA reconcile. Labels, other annotations and the workload's size are not part of it. */
const causeOf = (scaled) =>
  JSON.stringify([
    scaled.metadata.generation,
    ...[PAUSED_REPLICAS, PAUSED, PAUSED_SCALE_IN, PAUSED_SCALE_OUT].map((key) => annotationsOf(scaled)[key]),
  ]);

function targetOf({ metadata: { namespace }, spec }) {
  const { apiVersion = 'apps/v1', kind = 'Deployment', name } = spec.scaleTargetRef;
  return { apiVersion, kind, metadata: { namespace, name } };
}

function hpaOf(scaled) {
  const { namespace, name, uid, labels, annotations } = scaled.metadata;
  const { apiVersion, kind, metadata: target } = targetOf(scaled);
  const external = { metric: { name: 's0-trigger' }, target: { type: 'AverageValue', averageValue: '1' } };
  return {
    ...HPA,
    metadata: {
      namespace,
      name: `keda-hpa-${name}`,
      labels: { 'app.kubernetes.io/managed-by': 'keda-operator', 'app.kubernetes.io/part-of': name, ...labels },
      annotations,
      ownerReferences: [{ ...KIND, name, uid, controller: true, blockOwnerDeletion: true }],
    },
    spec: {
      scaleTargetRef: { apiVersion, kind, name: target.name },
      minReplicas: scaled.spec.minReplicaCount || 1,
      maxReplicas: scaled.spec.maxReplicaCount ?? 100,
      metrics: [{ type: 'External', external }],
    },
  };
}

/** Where one poll puts a workload that is not paused. Undefined leaves it to the HPA. */
function sizeAfterPoll(scaled, replicas: number, trigger: Exclude<Trigger, 'needs-pods'>, cooledDown: boolean) {
  const { minReplicaCount: min = 0, idleReplicaCount: idle } = scaled.spec;
  if (trigger === 'failing') return undefined;
  if (trigger === 'active') {
    const isDown = replicas === 0 || (idle !== undefined && replicas < min);
    return isDown && !isSet(scaled, PAUSED_SCALE_OUT) ? Math.max(min, 1) : undefined;
  }
  if (idle === undefined && replicas < min) return min;
  const isUp = (idle !== undefined && replicas > idle) || (min === 0 && replicas > 0);
  return isUp && cooledDown && !isSet(scaled, PAUSED_SCALE_IN) ? (idle ?? 0) : undefined;
}

/** Looks after one ScaledObject, from when it is first seen until it is gone. */
class Operator {
  readonly #admin: Admin;
  readonly #lag: number;
  #scaled;
  #isDue = true;
  #nextPoll = Infinity;
  #lastActive = -Infinity;
  #isStopped = false;
  #wakeUp = new AbortController();
  readonly done: Promise<void>;

  constructor(admin: Admin, scaled, lag: number) {
    this.#admin = admin;
    this.#scaled = scaled;
    this.#lag = lag;
    this.done = this.#run();
  }

  saw(scaled) {
    if (causeOf(scaled) !== causeOf(this.#scaled)) this.reconcileSoon();
    this.#scaled = scaled;
  }

  reconcileSoon() {
    this.#isDue = true;
    this.#wakeUp.abort();
  }

  stop() {
    this.#isStopped = true;
    this.#wakeUp.abort();
    return this.done;
  }

  async #run() {
    while (!this.#isStopped) {
      this.#wakeUp = new AbortController();
      if (this.#isDue) {
        this.#isDue = false;
        await this.#reconcile().catch(() => sleep(RETRY_DELAY).then(() => this.reconcileSoon()));
      } else if (Date.now() >= this.#nextPoll) {
        this.#nextPoll = Date.now() + (this.#scaled.spec.pollingInterval ?? 30) * 1000;
        // A poll that fails is not repeated before the next one.
        await this.#poll().catch(() => {});
      } else {
        const delay = Math.min(this.#nextPoll - Date.now(), 60_000);
        await sleep(delay, undefined, { signal: this.#wakeUp.signal }).catch(() => {});
      }
    }
  }

  async #reconcile() {
    let scaled = await this.#admin.tryGet(this.#scaled);
    if (scaled?.metadata.uid !== this.#scaled.metadata.uid) return;
    await sleep(this.#lag);
    const { name, finalizers = [], labels = {}, deletionTimestamp, resourceVersion } = scaled.metadata;
    if (deletionTimestamp !== undefined) return this.#finalize(scaled);
    if (!finalizers.includes(FINALIZER) || labels[NAME_LABEL] !== name) {
      const all = [...new Set([...finalizers, FINALIZER])];
      const metadata = { resourceVersion, finalizers: all, labels: { [NAME_LABEL]: name } };
      scaled = await this.#admin.patch(scaled, { metadata }, AS_KEDA);
    }
    return isPaused(scaled) ? this.#pause(scaled) : this.#resume(scaled);
  }

  async #pause(scaled) {
    this.#nextPoll = Infinity;
    await this.#admin.delete(hpaOf(scaled));
    const replicas = annotationsOf(scaled)[PAUSED_REPLICAS];
    if (replicas !== undefined) await this.#scale(scaled, Number(replicas));
  }

  async #resume(scaled) {
    if (scaled.status?.originalReplicaCount === undefined) {
      const status = { originalReplicaCount: (await this.#scaleOf(scaled)).replicas };
      await this.#admin.patch(scaled, { status }, { ...AS_KEDA, subresource: 'status' });
    }
    const wanted = hpaOf(scaled);
    const found = await this.#admin.tryGet(wanted);
    const path = await this.#admin.pathOf(wanted);
    // A label or annotation that only the HPA has is no difference, so it stays until something else changes.
    const lacks = (field: string) =>
      Object.entries(wanted.metadata[field] ?? {}).some(([key, value]) => found.metadata[field]?.[key] !== value);
    if (found === undefined) await this.#admin.create(wanted, AS_KEDA);
    else if (!isDeepStrictEqual(found.spec, wanted.spec) || lacks('labels') || lacks('annotations')) {
      await this.#admin.request('PUT', `${path}?fieldManager=${AS_KEDA.fieldManager}`, wanted);
    }
    this.#nextPoll = 0;
  }

  /** The workload keeps its size, even 0, unless the spec asks for the first one back. The HPA is garbage collected. */
  async #finalize(scaled) {
    this.#nextPoll = Infinity;
    const original = scaled.status?.originalReplicaCount;
    if (scaled.spec.advanced?.restoreToOriginalReplicaCount && original !== undefined) {
      // KEDA gives up if this loses a race to a write of the status. A patch keeps the tests out of that race.
      const options = { ...AS_KEDA, subresource: 'scale' };
      await this.#admin.patch(targetOf(scaled), { spec: { replicas: original } }, options).catch(() => {});
    }
    const { resourceVersion, finalizers = [] } = scaled.metadata;
    const metadata = { resourceVersion, finalizers: finalizers.filter((one) => one !== FINALIZER) };
    await this.#admin.patch(scaled, { metadata }, AS_KEDA);
  }

  async #poll() {
    const scaled = this.#scaled;
    if (isPaused(scaled)) return;
    const workload = await this.#admin.get(targetOf(scaled));
    const asked: Trigger = annotationsOf(scaled)[TRIGGER] ?? 'idle';
    const trigger = asked !== 'needs-pods' ? asked : workload.status?.readyReplicas > 0 ? 'idle' : 'failing';
    if (trigger === 'active') this.#lastActive = Date.now();
    const cooledDown = Date.now() - this.#lastActive > (scaled.spec.cooldownPeriod ?? 300) * 1000;
    const replicas = workload.spec.replicas ?? (await this.#scaleOf(scaled)).replicas;
    const size = sizeAfterPoll(scaled, replicas, trigger, cooledDown);
    if (size !== undefined) await this.#scale(scaled, size);
  }

  async #scaleOf(scaled) {
    const path = `${await this.#admin.pathOf(targetOf(scaled))}/scale`;
    const scale = await this.#admin.get(path);
    return { path, scale, replicas: scale.spec.replicas ?? 0 };
  }

  /** Reads `/scale` afresh and updates it, whatever size it has come to have since the decision. */
  async #scale(scaled, size: number) {
    const { path, scale, replicas } = await this.#scaleOf(scaled);
    if (replicas === size) return;
    const updated = { ...scale, spec: { replicas: size } };
    await this.#admin.request('PUT', `${path}?fieldManager=${AS_KEDA.fieldManager}`, updated);
  }
}

/**
 * Installs the ScaledObject kind, and acts on those in the namespaces given to `serve`, so that tests can share a
 * cluster. `lag` is the time from reading a ScaledObject to acting on it, as with a KEDA that its rate limit holds up.
 */
export async function startKeda(admin: Admin, { lag = 0 } = {}) {
  await serveScaledObjects(admin);
  const namespaces = new Set<string>();
  const operators = new Map<string, Operator>();
  const stopping = new AbortController();

  function onScaledObject({ type, object }) {
    const { uid, namespace } = object.metadata;
    if (!namespaces.has(namespace)) return;
    if (type === 'DELETED') {
      void operators.get(uid)?.stop();
      operators.delete(uid);
    } else if (operators.has(uid)) operators.get(uid)!.saw(object);
    else operators.set(uid, new Operator(admin, object, lag));
  }

  const seenHpas = new Map<string, string>();
  function onHpa({ type, object: { metadata, spec } }) {
    const seen = JSON.stringify([type === 'DELETED', metadata.labels, metadata.annotations, spec]);
    if (seenHpas.get(metadata.uid) !== seen) operators.get(metadata.ownerReferences?.[0]?.uid)?.reconcileSoon();
    seenHpas.set(metadata.uid, seen);
  }

  async function follow(path: string, handle: (event) => void) {
    while (!stopping.signal.aborted) {
      try {
        for await (const event of admin.watch(path, stopping.signal)) if (event.type !== 'ERROR') handle(event);
      } catch {
        // The API server is away, or the stand-in is stopping.
      }
      await sleep(RETRY_DELAY, undefined, { signal: stopping.signal }).catch(() => {});
    }
  }

  const following = [
    follow('/apis/keda.sh/v1alpha1/scaledobjects', onScaledObject),
    follow('/apis/autoscaling/v2/horizontalpodautoscalers?labelSelector=app.kubernetes.io/managed-by', onHpa),
  ];
  return {
    /** Call it before the namespace has a ScaledObject. It returns the name. */
    serve(namespace: string) {
      namespaces.add(namespace);
      return namespace;
    },
    async stop() {
      stopping.abort();
      await Promise.all(following);
      await Promise.all([...operators.values()].map((operator) => operator.stop()));
    },
  };
}

export type Keda = Awaited<ReturnType<typeof startKeda>>;
