// The volume claims of instances. They are deleted only when someone asks for that.
import type { V1PersistentVolumeClaim } from '@kubernetes/client-node';
import * as z from 'zod';
import { AGENT_LABEL, INSTANCE_LABEL, type AgentName } from '../../domain/agents/names.ts';
import { KubetideError } from '../../domain/errors.ts';
import { schemaOf } from '../../domain/wire.ts';
import type { Api, Call } from '../client/api.ts';
import type { Resource } from '../client/resource.ts';

const CLAIMS: Resource = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', plural: 'persistentvolumeclaims' };

const claimSchema = schemaOf<V1PersistentVolumeClaim>()(
  z.object({
    metadata: z.object({
      name: z.string(),
      uid: z.string(),
      deletionTimestamp: z.string().nullish(),
      labels: z.record(z.string(), z.string()).default({}),
    }),
  }),
);

/** Makes the claim unless it exists. One that is being deleted is waited for, since a pod could never use it. */
export async function ensureClaim(
  api: Api,
  namespace: string,
  claim: { metadata: { name: string } },
  call: Call,
): Promise<void> {
  const { name } = claim.metadata;
  // A full quota would refuse to create even a claim that exists, so that is looked for first.
  const existing = await api.find({ resource: CLAIMS, namespace, name }, call);
  if (existing === undefined) await api.create({ resource: CLAIMS, namespace }, claim, call);
  else if (claimSchema.parse(existing).metadata.deletionTimestamp) {
    throw new KubetideError('Unavailable', 'its old volume claim is still being deleted');
  }
}

/** Kubernetes keeps a deleted claim until its pod has gone. */
export async function deleteClaims(
  api: Api,
  { namespace, agent }: AgentName,
  hashes: readonly string[],
  call: Call,
): Promise<void> {
  const options = { ...call, labelSelector: `${AGENT_LABEL}=${agent}`, metadataOnly: true };
  const { items } = await api.list(
    { resource: CLAIMS, namespace },
    (item) => claimSchema.parse(item).metadata,
    options,
  );
  for (const { name, uid, labels } of items) {
    if (hashes.includes(labels[INSTANCE_LABEL] ?? ''))
      await api.delete({ resource: CLAIMS, namespace, name }, uid, call);
  }
}
