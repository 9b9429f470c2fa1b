import { messageOf } from '../../domain/errors.ts';
import type { Log } from '../../domain/log.ts';
import type { Wakes } from '../../domain/waker/wake.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { servesResources } from '../../kube/resources/requests.ts';
import { resourceWakes } from '../../kube/waker/wakes.ts';

export interface WakeFlags {
  via?: 'kubernetes' | 'temporal';
  cluster?: string;
}

/** Without `--via`, it takes to Wake resources as soon as the cluster has them, and then never touches Temporal. */
export async function chooseWakes(
  cluster: Cluster,
  flags: WakeFlags,
  env: NodeJS.ProcessEnv,
  log: Log,
): Promise<Wakes> {
  const hasResources = async (): Promise<boolean> =>
    flags.via === undefined ? servesResources(cluster, { priority: 'urgent' }) : flags.via === 'kubernetes';
  const resources = resourceWakes(cluster);
  if (await hasResources()) return resources;

  const [{ Kubetide }, { temporalWakes }] = await Promise.all([
    import('../../client/kubetide.ts'),
    import('../../client/waker/wakes.ts'),
  ]);
  // A new connection fails at once if Temporal is down, where an old one would go on trying while callers wait.
  const withTemporal = async (work: (wakes: Wakes) => Promise<void>): Promise<void> => {
    const client = await Kubetide.connect({ env });
    await work(temporalWakes(client.changes, flags.cluster)).finally(() => client.close());
  };
  await withTemporal(() => Promise.resolve()).catch((error: unknown) =>
    log.warn('Nothing can be woken until Temporal answers', { cause: messageOf(error) }),
  );
  const place = async (work: (wakes: Wakes) => Promise<void>): Promise<void> =>
    (await hasResources()) ? work(resources) : withTemporal(work);
  return {
    start: (request) => place((wakes) => wakes.start(request)),
    extend: (workflow, request) => place((wakes) => wakes.extend(workflow, request)),
  };
}
