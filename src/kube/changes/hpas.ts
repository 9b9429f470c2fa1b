import type { V2HorizontalPodAutoscaler } from '@kubernetes/client-node';
import * as z from 'zod';
import type { FoundHpa } from '../../domain/changes/hpa.ts';
import { CLUSTER_LABEL } from '../../domain/changes/locate.ts';
import { KubetideError } from '../../domain/errors.ts';
import { holdInfoOf } from '../../domain/inspect/inspection.ts';
import { readLedger } from '../../domain/holds/ledger-format.ts';
import { HELD_LABEL, LEDGER_ANNOTATION } from '../../domain/holds/ledger.ts';
import { HPA_KIND } from '../../domain/holds/scalable.ts';
import type { ClusterRef } from '../../domain/where.ts';
import { schemaOf } from '../../domain/wire.ts';
import type { Call } from '../client/api.ts';
import type { Cluster } from '../client/cluster.ts';
import { HPA_SCALERS } from '../holds/kinds.ts';
import { toStored } from '../holds/stored.ts';
import { HPAS } from '../client/resource.ts';

const strings = z.record(z.string(), z.string()).default({});
const count = z.number().default(0);

const hpaSchema = schemaOf<V2HorizontalPodAutoscaler>()(
  z.object({
    metadata: z.object({ labels: strings, annotations: strings }),
    spec: z.looseObject({ minReplicas: z.number().default(1), maxReplicas: z.number() }),
    status: z.object({ currentReplicas: count, desiredReplicas: count }).prefault({}),
  }),
);

/** The HPAs of this name, in one namespace or in all. */
export async function findHpas(
  cluster: Cluster,
  ref: ClusterRef,
  namespace: string | undefined,
  name: string,
  call: Call,
): Promise<FoundHpa[]> {
  const parse = (object: unknown): FoundHpa => toFound(ref, object);
  if (namespace !== undefined) {
    const object = await cluster.api.find({ resource: HPAS, namespace, name }, call);
    return object === undefined ? [] : [parse(object)];
  }
  const options = { ...call, fieldSelector: `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}` };
  const lists = cluster
    .scopes(undefined)
    .map((scope) => cluster.api.list({ resource: HPAS, namespace: scope }, parse, options));
  return (await Promise.all(lists)).flatMap(({ items }) => items);
}

export async function findOneHpa(
  cluster: Cluster,
  ref: ClusterRef,
  namespace: string | undefined,
  name: string,
  call: Call,
): Promise<FoundHpa> {
  const [found, ...others] = await findHpas(cluster, ref, namespace, name, call);
  if (found === undefined)
    throw new KubetideError('NotFound', `${HPA_KIND}/${name} in ${namespace ?? 'all namespaces'} not found`);
  if (others.length === 0) return found;
  const candidates = [found, ...others].slice(0, 20).map(({ description }) => `${description.namespace}/${name}`);
  throw new KubetideError('Ambiguous', `${others.length + 1} namespaces have an HPA ${name}: ${candidates.join(', ')}`);
}

/** Whether an HPA here reports its cluster by this name. */
export async function hasClusterLabel(
  cluster: Cluster,
  label: string,
  namespace: string | undefined,
  call: Call,
): Promise<boolean> {
  const options = { ...call, labelSelector: `${CLUSTER_LABEL}=${label}`, metadataOnly: true };
  const lists = cluster
    .scopes(namespace)
    .map((scope) => cluster.api.list({ resource: HPAS, namespace: scope }, () => true, options));
  return (await Promise.all(lists)).some(({ items }) => items.length > 0);
}

function toFound(ref: ClusterRef, object: unknown): FoundHpa {
  const { metadata, spec, status } = hpaSchema.parse(object);
  const stored = toStored(HPA_SCALERS, object);
  const { namespace, name, uid, scales } = stored;
  const { ledger } = readLedger(stored);
  const { minReplicas, maxReplicas } = spec;
  const baseline = {
    minReplicas: ledger?.baseline.min ?? minReplicas,
    maxReplicas: ledger?.baseline.max ?? maxReplicas,
  };
  const { [HELD_LABEL]: _label, ...labels } = metadata.labels;
  const { [LEDGER_ANNOTATION]: _ledger, ...annotations } = metadata.annotations;
  const { 'kubectl.kubernetes.io/last-applied-configuration': _applied, ...ownAnnotations } = annotations;
  return {
    uid,
    description: {
      cluster: labels[CLUSTER_LABEL] || ref.name,
      context: ref.context,
      namespace,
      name,
      sizing: { minReplicas, maxReplicas, ...status },
      labels,
      annotations,
      target: `${scales?.kind}/${scales?.name}`,
      baseline,
      holds: ledger?.holds.map(holdInfoOf) ?? [],
    },
    manifest: {
      apiVersion: HPAS.apiVersion,
      kind: HPA_KIND,
      metadata: { namespace, name, labels, annotations: ownAnnotations },
      spec: { ...spec, ...baseline },
    },
  };
}
