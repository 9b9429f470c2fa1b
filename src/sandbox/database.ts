// A stand-in for CloudNativePG's operator, for one Cluster. It hibernates and reports as the real one does, but its pods
// are those of a StatefulSet.
import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { Admin, Manifest } from './kubernetes/admin.ts';
import { waitUntil } from './process/wait.ts';

const GROUP = 'postgresql.cnpg.io';
const HIBERNATION = 'cnpg.io/hibernation';
const RESOURCES = { requests: { cpu: '500m', memory: '1Gi' } };
const INTERVAL = 200;

const DEFINITION: Manifest = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `clusters.${GROUP}` },
  spec: {
    group: GROUP,
    scope: 'Namespaced',
    names: { kind: 'Cluster', plural: 'clusters' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
        subresources: { status: {} },
      },
    ],
  },
};

const clusterSchema = z.object({
  metadata: z.object({
    namespace: z.string(),
    name: z.string(),
    uid: z.string(),
    annotations: z.record(z.string(), z.string()).default({}),
  }),
  spec: z.object({ instances: z.number() }),
  status: z.looseObject({ readyInstances: z.number().default(0) }).prefault({}),
});
const podsSchema = z.object({
  spec: z.object({ replicas: z.number() }),
  status: z.object({ replicas: z.number(), readyReplicas: z.number().default(0) }),
});

export function databaseCluster(namespace: string, name: string, instances: number): Manifest {
  const spec = { instances, resources: RESOURCES };
  return { apiVersion: `${GROUP}/v1`, kind: 'Cluster', metadata: { namespace, name }, spec };
}

/** Creates the Cluster, and looks after it until `signal` is aborted or the process has nothing else to do. */
export async function startDatabase(admin: Admin, database: Manifest, signal: AbortSignal): Promise<void> {
  await admin.create(DEFINITION);
  await waitUntil('the kind Cluster was served', () => admin.create(database));
  const operate = async (): Promise<void> => {
    // Whatever goes wrong, the next round starts from what is there then.
    for (; !signal.aborted; await delay(INTERVAL, undefined, { ref: false }))
      await reconcile(admin, database).catch(() => undefined);
  };
  void operate();
}

/** `1/2`, or `hibernated` once no pod is left. */
export async function describeDatabase(admin: Admin, database: Manifest): Promise<string> {
  const { spec, status } = clusterSchema.parse(await admin.get(database));
  return isDeepStrictEqual(status['conditions'], conditionsOf(true))
    ? 'hibernated'
    : `${status.readyInstances}/${spec.instances}`;
}

async function reconcile(admin: Admin, database: Manifest): Promise<void> {
  const { metadata, spec, status } = clusterSchema.parse(await admin.get(database));
  const hibernates = metadata.annotations[HIBERNATION] === 'on';
  const replicas = hibernates ? 0 : spec.instances;
  const wanted = statefulSetOf(metadata, replicas);
  const found = podsSchema.safeParse(await admin.tryGet(wanted)).data;
  const pods = found?.spec.replicas === replicas ? found : podsSchema.parse(await admin.apply(wanted, { force: true }));
  const next = {
    instances: spec.instances,
    readyInstances: pods.status.readyReplicas,
    conditions: hibernates ? conditionsOf(pods.status.replicas === 0) : [],
  };
  if (!isDeepStrictEqual(status, next)) await admin.patch(database, { status: next }, { subresource: 'status' });
}

function conditionsOf(isHibernated: boolean): object[] {
  return [{ type: HIBERNATION, status: isHibernated ? 'True' : 'False' }];
}

function statefulSetOf(
  { namespace, name, uid }: z.infer<typeof clusterSchema>['metadata'],
  replicas: number,
): Manifest {
  const labels = { 'cnpg.io/cluster': name };
  const ownerReferences = [{ apiVersion: `${GROUP}/v1`, kind: 'Cluster', name, uid, controller: true }];
  const template = {
    metadata: { labels, annotations: { 'sandbox.kubetide.dev/ready': '2s' } },
    spec: { containers: [{ name: 'postgres', image: 'example/postgres:1', resources: RESOURCES }] },
  };
  const metadata = { namespace, name, ownerReferences };
  const spec = { replicas, podManagementPolicy: 'Parallel', selector: { matchLabels: labels }, template };
  return { apiVersion: 'apps/v1', kind: 'StatefulSet', metadata, spec };
}
