import { describe, test } from 'vitest';
import { inSeconds, open } from '../../support/holds.ts';
import { deployment, hpa } from '../../support/manifests.ts';
import {
  namespacedPolicy,
  resize,
  scalingPolicy,
  type Install,
  type ResourceCluster,
} from '../../support/resources.ts';

export function describeApproval(cluster: ResourceCluster, install: Install) {
  const { admin, newTeam, newUser, replicas, events, status, condition, phase, stalled } = cluster;

  async function production() {
    const team = await newTeam({ prefix: 'prod' });
    const { namespace, alice } = team;
    const bob = await newUser('bob', namespace, ['kubetide-approve']);
    return {
      ...team,
      bob,
      ask: (name: string, spec: object) =>
        alice.api.create(resize(namespace, name, { requestedBy: alice.name, ...spec })),
      edit: (request, spec: object) => alice.api.patch(request, { spec: { approvedBy: null, ...spec } }),
      approve: (request) => bob.api.patch(request, { spec: { approvedBy: bob.name } }),
    };
  }

  describe('in an approval namespace', () => {
    test('a resize that lowers waits for a second person, and so do extending and keeping it', async ({ expect }) => {
      const { namespace, web, bob, ask, edit, approve } = await production();
      const request = await ask('less', { replicas: 1, for: '1h' });
      await expect.poll(phase(request)).toBe('AwaitingApproval');
      expect((await condition(request, 'Reconciling')()).message).toContain(
        `kubectl patch resize.kubetide.dev/less -n ${namespace}`,
      );
      await expect.poll(events(namespace)).toContainEqual(expect.stringContaining('AwaitingApproval: '));
      expect(await replicas(web)()).toBe(2);

      const approvedAt = Date.now();
      await approve(request);
      await expect.poll(phase(request)).toBe('Holding');
      const { accepted, workflowId } = await status(request)();
      expect([await replicas(web)(), accepted.approvedBy]).toEqual([1, bob.name]);
      expect(Date.parse(accepted.until)).toBeGreaterThanOrEqual(approvedAt + 3_600_000);
      await expect
        .poll(() => install.client.history({ namespace }))
        .toMatchObject([{ verified: true, approvedBy: bob.name }]);

      const end = async () =>
        Date.parse((await install.client.changes.status(workflowId)).until!) - Date.parse(accepted.since);
      await edit(request, { for: '3h' });
      await expect.poll(phase(request)).toBe('AwaitingApproval');
      expect(await end()).toBe(3_600_000);
      await approve(request);
      await expect.poll(end).toBe(3 * 3_600_000);
      await edit(request, { for: '2h' });
      await expect.poll(end).toBe(2 * 3_600_000);

      await edit(request, { keep: true });
      await expect.poll(phase(request)).toBe('AwaitingApproval');
      await approve(request);
      await expect.poll(phase(request)).toBe('Kept');
      expect(await replicas(web)()).toBe(1);
    });

    test('a Temporal client cannot keep, extend or revert one target of a resource', async ({ expect }) => {
      const { web, ask } = await production();
      const request = await ask('double', { replicas: 4, for: '1h' });
      await expect.poll(phase(request)).toBe('Holding');
      const { workflowId } = await status(request)();
      const { changes } = install.client;
      const [only] = (await changes.status(workflowId)).targets;
      for (const verb of ['keep', 'revert', 'extend']) {
        const message = verb === 'extend' ? { for: '1h' } : {};
        await expect(changes[verb](workflowId, message, { only })).rejects.toMatchObject({ type: 'Forbidden' });
      }
      expect([await replicas(web)(), await phase(request)()]).toEqual([4, 'Holding']);
    });

    test('doubling needs none, but cannot be stacked, kept or made permanent without one', async ({ expect }) => {
      const { web, ask, edit, approve } = await production();
      const double = await ask('double', { replicas: 4, for: '1h' });
      await expect.poll(phase(double)).toBe('Holding');
      const until = inSeconds(8);
      const waiting = [
        await ask('again', { replicas: 8, for: '1h' }),
        await ask('creep', { replicas: 3, permanent: true }),
      ];
      const lapsing = await ask('late', { replicas: 0, until });
      await edit(double, { keep: true });
      for (const request of [...waiting, double]) await expect.poll(phase(request)).toBe('AwaitingApproval');
      await expect.poll(stalled(lapsing)).toBe('Lapsed: Nobody approved it in time.');
      await approve(lapsing);
      await expect.poll(phase(lapsing)).toBe('Lapsed');
      expect(await replicas(web)()).toBe(4);
    });

    test('the same is Forbidden directly in Temporal', async ({ expect }) => {
      const { namespace, web } = await production();
      const { changes, hpas } = install.client;
      const target = { namespace, kind: 'Deployment', name: 'web' };
      const refused = { type: 'Forbidden', message: expect.stringContaining('(--approval-namespaces)') };
      for (const ask of [{ replicas: 1, for: '1h' }, { replicas: 5, for: '1h' }, { replicas: 3 }])
        await expect(changes.scaleTarget({ ...target, ...ask })).rejects.toMatchObject(refused);
      const { holdId } = await changes.scaleTarget({ ...target, replicas: 4, for: '1h' });
      await expect(changes.keep(holdId!)).rejects.toMatchObject(refused);
      expect(await replicas(web)()).toBe(4);

      await admin.create(hpa({ namespace, name: 'other', min: 2, max: 10 }));
      await expect(changes.resizeHpa({ namespace, name: 'other', max: 9, for: '1h' })).rejects.toMatchObject(refused);
      await expect(hpas.delete({ namespace, name: 'other' })).rejects.toMatchObject(refused);
    });

    test("a team's policy that would do the same is Stalled, also for a target that comes later", async ({
      expect,
    }) => {
      const { namespace, web, alice } = await production();
      const night = namespacedPolicy(namespace, 'night', [
        { name: 'far', from: inSeconds(9e4), until: inSeconds(1e5), atMost: '50%' },
      ]);
      await alice.api.create(night);
      await expect
        .poll(stalled(night))
        .toContain('Forbidden: spec.windows[0]: lowers or more than doubles Deployment/web');

      const rush = namespacedPolicy(namespace, 'rush', [open('rush', { atLeast: 4 })]);
      await alice.api.create(rush);
      await expect.poll(replicas(web)).toBe(4);
      const small = deployment({ namespace, name: 'small', replicas: 1 });
      await alice.api.create(small);
      await expect.poll(stalled(rush)).toContain(`Forbidden: Deployment/small in ${namespace}: `);
      expect(await replicas(small)()).toBe(1);

      await admin.create(scalingPolicy(namespace, [{ namespace }], [open('launch', { atLeast: 9 })]));
      await expect.poll(replicas(small)).toBe(9);
    });
  });
}
