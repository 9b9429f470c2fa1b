import { expect, test } from 'vitest';
import { settingsSchema } from '../../src/domain/settings.ts';
import { ownNamespace } from '../../src/kube/client/kubeconfig.ts';
import { withOwnNamespaces } from '../../src/worker/own-namespaces.ts';

test.each([
  ['frontend.workflows.svc.cluster.local:7233', ['infra', 'workflows']],
  ['frontend.workflows.svc', ['infra', 'workflows']],
  ['frontend.workflows:7233', ['infra', 'workflows']],
  ['shop.account.tmprl.cloud:7233', ['infra']],
  ['localhost:7233', ['infra']],
  ['127.0.0.1:7233', ['infra']],
])('with Temporal at %s, selectors skip %j', (address, expected) => {
  const { systemNamespaces } = withOwnNamespaces(settingsSchema.parse({ systemNamespaces: 'infra' }), address);
  expect(systemNamespaces.filter((name) => name !== ownNamespace())).toEqual(expected);
});
