import { loadClientConnectConfig } from '@temporalio/envconfig';
import { expect, test, vi } from 'vitest';

test("tests lose the user's settings, and keep the sandbox's", async () => {
  const settings = ['TEMPORAL_API_KEY', 'KUBETIDE_MAX_REPLICAS', 'KUBERNETES_SERVICE_HOST', 'KUBETIDE_SANDBOX_BIN'];
  for (const name of [...settings, 'KUBECONFIG', 'TEMPORAL_CONFIG_FILE']) vi.stubEnv(name, 'mine');
  vi.resetModules();
  await import('../../support/isolate.ts');

  expect(Object.keys(process.env).filter((name) => process.env[name] === 'mine')).toEqual(['KUBETIDE_SANDBOX_BIN']);
  expect(loadClientConnectConfig().connectionOptions.apiKey).toBeUndefined();
});
