import { describe, test } from 'vitest';
import { waitUntil } from '../../../src/sandbox/process/wait.ts';
import { inSeconds } from '../../support/holds.ts';
import { deployment } from '../../support/manifests.ts';
import type { startReceiver } from '../../support/receiver.ts';
import { namespacedPolicy, resize, type ResourceCluster } from '../../support/resources.ts';

export function describeReadiness(cluster: ResourceCluster, receiver: Awaited<ReturnType<typeof startReceiver>>) {
  const { admin, newTeam, replicas, events, status, condition, phase } = cluster;

  describe('on time, or told why', () => {
    test("a team's floor opens early, and it learns why pods are late but nothing of the nodes", async ({ expect }) => {
      const { namespace, web, alice } = await newTeam();
      const podAnnotations = { 'sandbox.kubetide.dev/ready': '1h' };
      await admin.create(deployment({ namespace, name: 'homeless', replicas: 1, podAnnotations }));
      const pods = () =>
        admin.list({ apiVersion: 'v1', kind: 'Pod', metadata: { namespace } }, { labelSelector: 'app=homeless' });
      await waitUntil(
        'the pods were started',
        async () =>
          (await pods())[0]?.status.conditions !== undefined && (await admin.get(web)).status.readyReplicas === 2,
      );
      const conditions = [{ type: 'PodScheduled', status: 'False', message: '0/40 nodes: taint {tenant: other}' }];
      const [{ metadata }] = await pods();
      await admin.patch(
        { apiVersion: 'v1', kind: 'Pod', metadata },
        { status: { conditions } },
        { subresource: 'status' },
      );

      const rush = { name: 'rush', from: inSeconds(25), until: inSeconds(3600), atLeast: 3, lead: 'auto' };
      const policy = namespacedPolicy(namespace, 'rush', [rush], { maxLead: '1m' });
      await alice.api.create(policy);
      await expect.poll(condition(policy, 'PodsReady')).toMatchObject({
        reason: 'Unschedulable',
        message: expect.stringContaining('Deployment/homeless: pods are unschedulable.'),
      });
      const heard = receiver.heard('/hook', namespace);
      await expect
        .poll(heard, { timeout: 60_000 })
        .toMatchObject([{ text: expect.stringContaining('pods are unschedulable') }]);
      await expect.poll(events(namespace)).toContainEqual(expect.stringMatching(/^NotReadyInTime: .*unschedulable$/));
      expect(JSON.stringify([heard(), await events(namespace)(), await status(policy)()])).not.toMatch(/nodes|taint/);
      expect(await replicas(web)()).toBe(3);
    });

    test('a resize that awaits approval says so once', async ({ expect }) => {
      const { namespace, alice } = await newTeam({ prefix: 'prod' });
      const request = resize(namespace, 'less', { replicas: 1, for: '1h', requestedBy: alice.name, reason: 'cheaper' });
      await alice.api.create(request);
      await expect.poll(phase(request)).toBe('AwaitingApproval');
      await alice.api.patch(request, { metadata: { labels: { seen: 'again' } } });
      const text = new RegExp(
        `awaits.*\\n.*web.*replicas: 1.*\\n.*alice.*\\n.*cheaper.*\\n.*kubetide approve less -n ${namespace}`,
      );
      await expect.poll(receiver.heard('/hook', namespace)).toMatchObject([{ text: expect.stringMatching(text) }]);
    });
  });
}
