import { SILENT } from '../../domain/log.ts';
import { settingsSchema } from '../../domain/settings.ts';
import { DEFAULT_LIMITS, DEFAULT_PORTS } from '../../domain/waker/limits.ts';
import { parsePortRange } from '../../domain/waker/ports.ts';
import { Clusters } from '../../kube/client/clusters.ts';
import { wakersHome } from '../../kube/waker/leases.ts';
import { resourceWakes } from '../../kube/waker/wakes.ts';
import { onLoopback } from '../../sandbox/kubernetes/service.ts';
import { startPreview } from '../../sandbox/preview.ts';
import { waitUntil } from '../../sandbox/process/wait.ts';
import { Waker } from '../../servers/waker/waker.ts';
import { settingsFromEnv } from '../support/settings.ts';
import type { Servers } from './servers.ts';

/** Runs a waker and a sleeping namespace in the sandbox, until `signal` is aborted. */
export async function showWaker({ cluster: sandbox, env }: Servers, signal: AbortSignal): Promise<void> {
  if (sandbox === undefined) return;
  const clusters = new Clusters(settingsSchema.parse({}), SILENT, env);
  const cluster = clusters.get(clusters.directory().current ?? '');
  const waker = new Waker(cluster, {
    addresses: ['192.0.2.1'],
    route: onLoopback,
    home: wakersHome(settingsFromEnv(process.env)),
    ports: parsePortRange(DEFAULT_PORTS),
    limits: DEFAULT_LIMITS,
    wakes: resourceWakes(cluster),
    log: SILENT,
    drainTime: 0,
  });
  const running = waker.run(signal).finally(() => clusters.close());
  await Promise.race([running, waitUntil('the waker ran', () => waker.status.problem === undefined, signal)]);
  const { url, stop } = await startPreview(sandbox.admin, signal);
  console.log(`The namespace "preview" is asleep. Open ${url} in a browser, or with curl, to wake it.`);
  console.log('It goes back to sleep after a minute. Try: kubectl get wakes,deploy,sts,endpointslices -n preview');
  await running.finally(stop);
}
