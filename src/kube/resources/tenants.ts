import { isFailure, KubetideError } from '../../domain/errors.ts';
import type { Tenant } from '../../domain/holds/claim.ts';
import { kindWithGroup } from '../../domain/holds/mandate.ts';
import { isSystemNamespace } from '../../domain/holds/select.ts';
import { checkNamespace } from '../../domain/limits.ts';
import type { ResourceRef } from '../../domain/resources/names.ts';
import { wellKnownKind } from '../../domain/resources/target-kinds.ts';
import type { Settings } from '../../domain/settings.ts';
import type { Cluster } from '../client/cluster.ts';
import { kindsNamed } from '../holds/kinds.ts';

/** What a namespaced resource is confined to. A ScalingPolicy is no tenant's. */
export async function tenantOf(
  cluster: Cluster,
  { kind, namespace }: ResourceRef,
  { tenantKinds }: Settings,
): Promise<Tenant | undefined> {
  if (namespace === undefined) return undefined;
  if (kind === 'Wake') return { namespace, kinds: 'all' };
  const kinds = await Promise.all(tenantKinds.map((name) => kindMeantBy(cluster, name)));
  return { namespace, kinds: kinds.flatMap((one) => one ?? []) };
}

/** Throws if the spec's targets ask for what a pass would skip for this tenant. */
export async function checkTenant(
  cluster: Cluster,
  { namespace, kinds: allowed }: Tenant,
  targets: ReadonlyArray<{ kind?: string; kinds?: string[]; apiVersion?: string }>,
  settings: Settings,
): Promise<void> {
  checkNamespace(settings, namespace);
  if (allowed === 'all') return;
  if (isSystemNamespace(settings, namespace))
    throw new KubetideError('Forbidden', `${namespace} is a system namespace, which only a ScalingPolicy may change`);
  for (const [index, { kind, kinds = kind === undefined ? [] : [kind], apiVersion }] of targets.entries()) {
    for (const name of kinds.filter((one) => !wellKnownKind(one)?.isScaler)) {
      const meant = await kindMeantBy(cluster, name, apiVersion);
      if (meant === undefined || allowed.includes(meant)) continue;
      throw new KubetideError(
        'Forbidden',
        `spec.targets[${index}]: ${name} is not among the worker's --tenant-kinds: ${settings.tenantKinds.join(', ')}`,
      );
    }
  }
}

/** `Kind.group`, unless the cluster has no such kind with a size. */
async function kindMeantBy(cluster: Cluster, name: string, apiVersion?: string): Promise<string | undefined> {
  const known = apiVersion === undefined ? wellKnownKind(name) : undefined;
  if (known !== undefined) return `${known.kind}.${known.group}`;
  try {
    const [kind] = await kindsNamed(cluster, name, apiVersion);
    return kind && kindWithGroup(kind);
  } catch (error) {
    if (isFailure(error, 'NotFound') || isFailure(error, 'InvalidInput')) return undefined;
    throw error;
  }
}
