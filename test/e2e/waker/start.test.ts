import { expect, onTestFinished, test } from 'vitest';
import { writePrivate } from '../../../src/sandbox/certificates.ts';
import { kubeconfigFor } from '../../../src/sandbox/kubernetes/kubeconfig.ts';
import { startProxy } from '../../support/proxy.ts';
import { newFolder, sandbox } from '../../support/sandbox.ts';
import { ON_LOOPBACK } from '../../support/waker/wakers.ts';
import { spawnCli } from '../../support/worker.ts';

test('a waker whose start fails exits, although other reads were still on their way', async () => {
  const proxy = await startProxy(sandbox.cluster);
  proxy.fault = ({ url }) => (url!.includes('/services') ? 500 : undefined);
  const env = {
    KUBECONFIG: writePrivate(newFolder(), 'kubeconfig', kubeconfigFor({ ...sandbox.cluster, server: proxy.server })),
    ...ON_LOOPBACK,
  };
  const { child, log } = spawnCli(env, ['waker', '--address', '192.0.2.9', '--via', 'kubernetes']);
  onTestFinished(() => {
    child.kill('SIGKILL');
    proxy.close();
  });

  await expect.poll(log).toMatch(/^error: .*answered 500/m);
  await expect.poll(() => child.exitCode).toBe(1);
});
