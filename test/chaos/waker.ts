// One waker as a process that can be killed: `waker.ts CONTEXT ADDRESS`. It is `kubetide waker`, but for its routes,
// which lead to loopback.
import { JSON_LOG } from '../../src/cli/support/json-log.ts';
import { withOwnCluster } from '../../src/cli/support/own-clusters.ts';
import { stopSignal } from '../../src/cli/support/signals.ts';
import { DEFAULT_LIMITS } from '../../src/domain/waker/limits.ts';
import { wakersHome } from '../../src/kube/waker/leases.ts';
import { resourceWakes } from '../../src/kube/waker/wakes.ts';
import { onLoopback } from '../../src/sandbox/kubernetes/service.ts';
import { Waker } from '../../src/servers/waker/waker.ts';

const [context, address] = process.argv.slice(2);
const signal = stopSignal();
await withOwnCluster(
  context,
  (cluster) =>
    new Waker(cluster, {
      addresses: [address!],
      home: wakersHome({}),
      ports: { first: 10_000, last: 10_999 },
      limits: DEFAULT_LIMITS,
      wakes: resourceWakes(cluster),
      log: JSON_LOG,
      route: onLoopback,
      drainTime: 4000,
    }).run(signal),
  JSON_LOG,
);
