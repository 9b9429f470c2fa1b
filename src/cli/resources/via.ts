// Whether a command goes through Kubernetes resources or through Temporal. It loads little until it has to.
import { Option } from '@commander-js/extra-typings';
import { SECOND } from '../../domain/duration.ts';
import { isFailure, KubetideError, messageOf } from '../../domain/errors.ts';
import { warn } from '../support/output.ts';

export type Via = 'kubernetes' | 'temporal';

const PATIENCE = 5 * SECOND;

export function viaOption(): Option<'--via <way>', undefined, undefined, undefined, false, Via> {
  const description =
    'kubernetes needs only a kubeconfig (default: that, if no Temporal is set and the cluster has the resources)';
  return new Option('--via <way>', description).choices(['kubernetes', 'temporal'] as const).env('KUBETIDE_VIA');
}

export async function isViaKubernetes(flags: { via?: Via; context?: string }): Promise<boolean> {
  if (flags.via === 'temporal') return false;
  if (flags.via === 'kubernetes') return requireResources(flags).then(() => true);
  const { isTemporalConfigured } = await import('../../client/temporal-settings.ts');
  if (isTemporalConfigured(process.env)) return false;
  try {
    return (await contextsWithoutResources(flags)).length === 0;
  } catch (error) {
    // Without a kubeconfig, or with a context that only the worker has, Temporal is the only way.
    if (!isFailure(error, 'NotFound')) warn(`${messageOf(error)}. Trying Temporal at its default address instead.`);
    return false;
  }
}

/** Throws if one of these clusters lacks the definitions, or none answers. */
export async function requireResources(flags: { context?: string }): Promise<void> {
  const lacking = await contextsWithoutResources(flags);
  if (lacking.length === 0) return;
  throw new KubetideError(
    'NotFound',
    `kubetide's resources are not installed in ${lacking.join(', ')}: the chart does that, or "kubectl apply --server-side -f deploy/resources"`,
  );
}

async function contextsWithoutResources(flags: { context?: string }): Promise<string[]> {
  const [{ inEachCluster }, { servesResources }] = await Promise.all([
    import('./clusters.ts'),
    import('../../kube/resources/requests.ts'),
  ]);
  const { values: lacking } = await inEachCluster(flags, async (cluster) =>
    (await servesResources(cluster, { timeout: PATIENCE })) ? [] : [cluster.context],
  );
  return lacking.flat();
}
