import { describe, test } from 'vitest';
import { inSeconds, open } from '../../support/holds.ts';
import { deployment, hpa, scalableCrd, statefulSet } from '../../support/manifests.ts';
import {
  namespacedPolicy,
  resize,
  scalingPolicy,
  wake,
  type Install,
  type ResourceCluster,
} from '../../support/resources.ts';
import { installCrd } from '../../support/sandbox.ts';

export function describeTenants(cluster: ResourceCluster, install: Install) {
  const { admin, newTeam, replicas, scale, status, condition, phase, stalled } = cluster;
  const NIGHT = open('night', { atMost: 0 });

  describe('a tenant', () => {
    test('reaches only the tenant kinds, also through an HPA, and opts in to nothing by naming it', async ({
      expect,
    }) => {
      const { namespace, web, alice } = await newTeam();
      await installCrd(scalableCrd({ group: 'example.com', kind: 'Database' }), admin);
      const database = {
        apiVersion: 'example.com/v1',
        kind: 'Database',
        metadata: { namespace, name: 'db' },
        spec: { replicas: 3 },
      };
      const spec = { persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' } };
      const store = statefulSet({ namespace, name: 'store', replicas: 1, spec });
      await Promise.all([admin.create(database), admin.create(store)]);
      await alice.api.create(hpa({ namespace, name: 'db', min: 1, max: 3, target: database }));

      const direct = namespacedPolicy(namespace, 'direct', [NIGHT], {
        targets: [{ kinds: ['deploy', 'databases.example.com'] }],
      });
      await alice.api.create(direct);
      await expect
        .poll(stalled(direct))
        .toContain("Forbidden: spec.targets[0]: databases.example.com is not among the worker's --tenant-kinds");
      expect(await replicas(web)()).toBe(2);

      const targets = [{ kind: 'hpa', name: 'db' }, { kind: 'sts', name: 'store' }, { kind: 'deploy' }];
      const roundabout = namespacedPolicy(namespace, 'roundabout', [NIGHT], { targets });
      await alice.api.create(roundabout);
      await expect.poll(phase(roundabout)).toBe('Applied');
      expect((await condition(roundabout, 'Ready')()).message).toMatch(
        /db \(Database is not among.*store \(scaling it down would delete volumes/,
      );
      expect(await Promise.all([web, database, store].map((one) => replicas(one)()))).toEqual([0, 3, 1]);

      await admin.create(scalingPolicy(namespace, [{ namespace, kind: 'Database', name: 'db' }], [NIGHT]));
      await expect.poll(replicas(database)).toBe(0);
      await alice.api.create(wake(namespace, 'all', { for: '1h' }));
      await expect.poll(replicas(database)).toBe(3);
    });

    test('changes nothing in a protected or a system namespace', async ({ expect }) => {
      const { namespace, web, alice } = await newTeam({ prefix: 'vault' });
      const inVault = [namespacedPolicy(namespace, 'a', [NIGHT]), resize(namespace, 'a', { replicas: 0, for: '1h' })];
      for (const manifest of inVault) await alice.api.create(manifest);
      for (const manifest of inVault) await expect.poll(stalled(manifest)).toContain('(--protected-namespaces)');
      const system = resize('kube-system', 'dns', { replicas: 0, for: '1h' });
      await admin.create(system);
      await expect.poll(stalled(system)).toContain('kube-system is a system namespace');
      expect(await replicas(web)()).toBe(2);
    });

    test("reads no other's ConfigMap, and a ScalingPolicy outside the hub names no other cluster", async ({
      expect,
    }) => {
      const [{ namespace, alice }, other] = await Promise.all([newTeam(), newTeam()]);
      await admin.create({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { namespace: other.namespace, name: 'days' },
        data: { a: 'private' },
      });
      const except = { configMap: { name: 'days', namespace: other.namespace } };
      const policy = namespacedPolicy(namespace, 'a', [NIGHT], { except, targets: [{ namespace: other.namespace }] });
      // Without strict validation the API server drops the fields that it does not know.
      await alice.api.request('POST', (await admin.pathOf(policy)).replace(/\/a$/, '?fieldValidation=Ignore'), policy);
      await expect
        .poll(stalled(policy))
        .toBe(`NotFound: spec.except.configMap: the ConfigMap ${namespace}/days does not exist`);
      await alice.api.patch(policy, { spec: { except: null } });
      await expect.poll(phase(policy)).toBe('Applied');
      expect(JSON.stringify(await status(policy)())).not.toContain(other.namespace);
      expect(await replicas(other.web)()).toBe(2);

      const afar = scalingPolicy(namespace, [{ namespace, cluster: 'production' }], [NIGHT]);
      await admin.create(afar);
      await expect.poll(stalled(afar)).toContain('Forbidden: spec.targets[0]: names another cluster than home');
    });

    test("beats the platform's ceiling, until that is enforced", async ({ expect }) => {
      const { namespace, web, alice } = await newTeam();
      const night = scalingPolicy(namespace, [{ namespace }], [NIGHT]);
      const own = [
        namespacedPolicy(namespace, 'floor', [open('rush', { atLeast: 3 })]),
        namespacedPolicy(namespace, 'awake', [open('late', { awake: true })]),
        resize(namespace, 'more', { replicas: 4, for: '1h' }),
      ];
      await admin.create(night);
      for (const manifest of own) await alice.api.create(manifest);
      for (const manifest of own) await expect.poll(phase(manifest)).toMatch(/Applied|Holding/);
      expect(await replicas(web)()).toBe(4);
      const format = async () => (await admin.get(web)).metadata.labels['kubetide.dev/held'][0];
      expect(await format()).toBe('1');

      await admin.patch(night, { spec: { enforce: true } });
      await expect.poll(replicas(web)).toBe(0);
      expect(await format()).toBe('2');
      await admin.create(scalingPolicy(`${namespace}-floor`, [{ namespace }], [open('batch', { atLeast: 1 })]));
      await expect.poll(replicas(web)).toBe(1);
      await admin.patch(night, { spec: { enforce: false } });
      await expect.poll(replicas(web)).toBe(4);
      expect(await format()).toBe('1');
    });

    test('wakes an enforced sleep for maxWake in all, by whichever means', async ({ expect }) => {
      const { namespace, web, alice } = await newTeam();
      const api = deployment({ namespace, name: 'api', replicas: 1 });
      await admin.create(api);
      await admin.create(scalingPolicy(namespace, [{ namespace }], [NIGHT], { enforce: true, maxWake: '6s' }));
      await expect.poll(replicas(web)).toBe(0);
      await expect.poll(replicas(api)).toBe(0);
      const first = wake(namespace, 'first', { for: '1h', targets: [{ kind: 'Deployment', name: 'web' }] });
      await alice.api.create(first);
      await expect.poll(replicas(web)).toBe(2);
      await expect.poll(replicas(web)).toBe(0);

      const { generation } = (await admin.get(web)).metadata;
      const second = wake(namespace, 'second', { for: '1h' });
      await alice.api.create(second);
      await expect.poll(phase(second)).toBe('Holding');
      await expect.poll(replicas(api)).toBe(1);
      expect((await admin.get(web)).metadata.generation).toBeGreaterThan(generation);
      expect(await replicas(web)()).toBe(0);
      expect((await condition(second, 'Ready')()).message).toContain('maxWake');

      await alice.api.patch(web, { metadata: { annotations: { 'kubetide.dev/wake-until': inSeconds(3600) } } });
      await scale(web, 5);
      await expect.poll(replicas(web)).toBe(0);
      await expect.poll(replicas(api)).toBe(0);
    });

    test('cannot borrow the id of a resource for a workflow that it does not ask for', async ({ expect }) => {
      const [{ namespace }, other] = await Promise.all([newTeam(), newTeam()]);
      const input = { namespace: other.namespace, kind: 'Deployment', name: 'web', replicas: 0, for: '1h' };
      const id = `resize/${namespace}/made-up/0123abcd-1@home`;
      await expect(install.client.changes.scaleTarget(input, { id })).rejects.toMatchObject({
        type: 'Forbidden',
        message: `this workflow follows the Resize ${namespace}/made-up, which does not exist`,
      });
      expect(await replicas(other.web)()).toBe(2);
    });
  });
}
