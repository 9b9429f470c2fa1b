import { setTimeout as delay } from 'node:timers/promises';
import * as z from 'zod';
import { LEDGER_ANNOTATION } from '../../domain/holds/ledger.ts';
import type { Call } from '../client/api.ts';
import type { Cluster } from '../client/cluster.ts';
import type { Stored } from './stored.ts';

const REPLICA_SETS = { apiVersion: 'apps/v1', kind: 'ReplicaSet', plural: 'replicasets' };

/** For the Deployment controller to finish a copy that it has begun. */
const COPY_TIME = 100;

const replicaSetSchema = z.object({
  metadata: z.object({
    name: z.string(),
    annotations: z.record(z.string(), z.string()).default({}),
    ownerReferences: z.array(z.object({ uid: z.string() })).default([]),
  }),
});

/**
 * A Deployment's controller copies its annotations to its ReplicaSets, and never removes them there.
 * A copy that stays is harmless, having no label to vouch for it, so nothing here can fail a release.
 */
export async function scrubReplicaSets(cluster: Cluster, released: readonly Stored[], call: Call): Promise<void> {
  const deployments = released.filter(({ apiVersion, kind }) => apiVersion === 'apps/v1' && kind === 'Deployment');
  if (deployments.length === 0) return;
  const uids = new Set(deployments.map(({ uid }) => uid));
  const nameIfCopied = (object: unknown): string[] => {
    const { name, annotations, ownerReferences } = replicaSetSchema.parse(object).metadata;
    return LEDGER_ANNOTATION in annotations && ownerReferences.some(({ uid }) => uids.has(uid)) ? [name] : [];
  };
  const scrub = async (namespace: string): Promise<void> => {
    const { items } = await cluster.api.list({ resource: REPLICA_SETS, namespace }, nameIfCopied, {
      ...call,
      metadataOnly: true,
    });
    const patch = { metadata: { annotations: { [LEDGER_ANNOTATION]: null } } };
    await Promise.allSettled(
      items.flat().map((name) => cluster.api.patch({ resource: REPLICA_SETS, namespace, name }, patch, call)),
    );
  };
  await delay(COPY_TIME);
  await Promise.allSettled([...new Set(deployments.map(({ namespace }) => namespace))].map(scrub));
}
