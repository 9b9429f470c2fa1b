// What the API server refuses by itself: by the definitions, the roles and the admission policy.
import { describe, test } from 'vitest';
import { open } from '../../support/holds.ts';
import { namespacedPolicy, resize, scalingPolicy, wake, type ResourceCluster } from '../../support/resources.ts';

const NIGHT = { name: 'night', during: '22:00-06:00', atMost: 0 };

/** The API server's message, as kubectl shows it. */
const refusalOf = (request: Promise<unknown>) =>
  request.then(
    () => 'no refusal',
    ({ message }) => JSON.parse(message.slice(message.indexOf('{'))).message.replaceAll('"object": ', ''),
  );

export function describeAdmission({ admin, kubectl, newTeam, newUser }: ResourceCluster) {
  const dryRun = async (manifest, api = admin) => {
    const collection = (await api.pathOf(manifest)).replace(/\/[^/]+$/, '');
    return api.request('POST', `${collection}?dryRun=All&fieldValidation=Strict`, manifest);
  };

  describe.concurrent('the API server', () => {
    const platform = (targets: object[], window: object = NIGHT, spec = {}) =>
      scalingPolicy('p', targets, [window], spec);
    const tenant = (spec: object) => namespacedPolicy('default', 'p', [NIGHT], spec);
    const all = [{ namespace: '*' }];

    test.for([
      [platform([{ name: 'web', kind: 'deploy' }]), 'spec.targets[0]: Invalid value: needs either namespace or'],
      [platform([{ namespace: 'Shop' }]), 'spec.targets[0].namespace: Invalid value: "Shop"'],
      [platform([{ namespace: 'shop', name: 'web' }]), 'name needs kind'],
      [platform(all, { ...NIGHT, atmost: 1 }), 'unknown field "spec.windows[0].atmost"'],
      [platform(all, { ...NIGHT, atMost: 1.5 }), 'spec.windows[0].atMost'],
      [platform(all, { name: 'a', during: 'Sat' }), 'spec.windows[0]: Invalid value: asks for nothing'],
      [platform(all, { name: 'a', cron: '0 2 * * *', atLeast: 1 }), 'cron needs for'],
      [
        platform(all, NIGHT, { except: { calendar: 'holidays.ics' } }),
        'spec.except: Invalid value: calendar names a file',
      ],
      [platform(all, NIGHT, { except: { configMap: { name: 'a' } } }), 'spec.except.configMap.namespace: Required'],
      [platform(all, NIGHT, { windows: [NIGHT, NIGHT] }), 'spec.windows[1]: Duplicate value'],
      [scalingPolicy('p'.repeat(64), all, [NIGHT]), 'metadata.name must be at most 63'],
      [tenant({ targets: [{ namespace: 'other' }] }), 'unknown field "spec.targets[0].namespace"'],
      [tenant({ targets: [{ clusters: ['*'] }] }), 'unknown field "spec.targets[0].clusters"'],
      [tenant({ targets: [{ allow: ['volume-loss'] }] }), 'spec.targets[0].allow[0]: Unsupported value'],
      [tenant({ enforce: true }), 'unknown field "spec.enforce"'],
      [
        tenant({ except: { configMap: { name: 'a', namespace: 'b' } } }),
        'unknown field "spec.except.configMap.namespace"',
      ],
      [resize('default', 'r', { replicas: 1 }), 'needs one of for, until and permanent'],
      [resize('default', 'r', { replicas: 1, for: '1h', permanent: true }), 'needs one of for, until and permanent'],
      [resize('default', 'r', { replicas: 1, min: 1, for: '1h' }), 'needs either replicas, or min or max'],
      [resize('default', 'r', { min: 5, max: 4, for: '1h' }), 'min is above max'],
      [resize('default', 'r', { replicas: -1, for: '1h' }), 'spec.replicas: Invalid value: -1'],
      [resize('default', 'r', { replicas: 1, for: '1h', targets: [{ kind: 'sts' }] }), 'needs either name or selector'],
      [wake('default', 'w', {}), 'needs either for or until'],
    ] as const)('refuses bad input: $1', async ([manifest, message], { expect }) => {
      expect(await refusalOf(dryRun(manifest))).toContain(message);
    });

    test('takes the example policy as it is, and explains its fields', async ({ expect }) => {
      expect(await kubectl('apply', '--dry-run=server', '-f', 'examples/shop.yaml')).toContain('created');
      await expect
        .poll(() => kubectl('explain', 'nspol.spec.windows.atMost'), { interval: 1000 })
        .toContain('0 is sleep');
      const policy = await admin.get('/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/kubetide');
      expect(policy.status.typeChecking?.expressionWarnings).toBeUndefined();
    });

    test('gives each role what it says, and no more', async ({ expect }) => {
      const { namespace, alice } = await newTeam();
      const [viewer, waker] = await Promise.all([
        newUser('viewer', namespace, ['view']),
        newUser('waker', namespace, ['kubetide-wake']),
      ]);
      const manifests = [
        wake(namespace, 'w', { for: '1h' }),
        resize(namespace, 'r', { replicas: 3, for: '1h' }),
        namespacedPolicy(namespace, 'p', [NIGHT]),
        scalingPolicy('p', [{ namespace }], [NIGHT]),
        wake('default', 'w', { for: '1h' }),
      ];
      const may = ({ api }) => Promise.all(manifests.map((one) => dryRun(one, api).then(Boolean, () => false)));
      expect(await may(alice)).toEqual([true, true, true, false, false]);
      expect(await may(waker)).toEqual([true, false, false, false, false]);
      expect(await may(viewer)).toEqual([false, false, false, false, false]);
      expect(await viewer.api.list(manifests[1])).toEqual([]);
    });

    test("takes only the caller's own name, whenever a request is made or changed", async ({ expect }) => {
      const { namespace, alice } = await newTeam();
      const bob = await newUser('bob', namespace, ['edit']);
      for (const make of [wake, (...[where, name, spec]) => resize(where, name, { replicas: 3, ...spec })]) {
        expect(
          await refusalOf(alice.api.create(make(namespace, 'a', { for: '1h', requestedBy: 'the-cto' }))),
        ).toContain(`write requestedBy: "${alice.name}"`);
        const request = await alice.api.create(make(namespace, 'a', { for: '1h', requestedBy: alice.name }));
        expect(await refusalOf(bob.api.patch(request, { spec: { for: '9h' } }))).toContain(
          `write requestedBy: "${bob.name}"`,
        );
        await expect(bob.api.patch(request, { spec: { reason: 'mine' } })).rejects.toThrow('must be your own name');
        await bob.api.patch(request, { metadata: { labels: { seen: 'yes' } } });
        await bob.api.patch(request, { spec: { for: '2h', requestedBy: bob.name } });
      }
    });

    test("checks by kind that a Resize's author may change its targets", async ({ expect }) => {
      const { namespace } = await newTeam();
      const rules = [
        { apiGroups: ['apps'], resources: ['deployments/scale'], verbs: ['patch'] },
        { apiGroups: ['example.com'], resources: ['caches'], verbs: ['patch'] },
        { apiGroups: [''], resources: ['*'], verbs: ['patch'] },
      ];
      const { api } = await newUser('carol', namespace, ['kubetide-edit'], rules);
      const of = (...kinds: string[]) => {
        const targets = kinds.map((kind) => ({ kind, name: 'web' }));
        return dryRun(resize(namespace, 'r', { targets, replicas: 1, for: '1h' }), api);
      };
      await of('Deployment', 'deploy', 'DEPLOYMENTS.apps', 'caches.example.com');
      await of(...Array.from({ length: 10 }, () => 'Deployment'));
      await expect(of('Deployment', 'sts')).rejects.toThrow(/targets\[1\].kind: .*may not patch statefulsets.apps/);
      await expect(of(...Array.from({ length: 9 }, () => 'deploy'), 'hpa')).rejects.toThrow('spec.targets[9].kind');
      await expect(of('queues.example.com')).rejects.toThrow('may not patch queues.example.com');
      await expect(of('Queue')).rejects.toThrow('write it as PLURAL.GROUP');
    });

    test('takes an approval only from a second person with the right, and for that very request', async ({
      expect,
    }) => {
      const { namespace, alice } = await newTeam();
      const [bob, carol] = await Promise.all([
        newUser('bob', namespace, ['edit', 'kubetide-approve']),
        newUser('carol', namespace, ['edit']),
      ]);
      const of = (name: string, spec: object) => resize(namespace, name, { replicas: 3, for: '1h', ...spec });
      const approve = (user, request, more = {}) =>
        user.api.patch(request, { spec: { approvedBy: user.name, ...more } });

      await expect(bob.api.create(of('made', { approvedBy: bob.name }))).rejects.toThrow('remove approvedBy');
      const own = await bob.api.create(of('own', { requestedBy: bob.name }));
      await expect(approve(bob, own)).rejects.toThrow('someone else must approve it');
      await expect(approve(bob, own, { requestedBy: null })).rejects.toThrow('remove approvedBy');
      await expect(approve(bob, await bob.api.create(of('nameless', {})))).rejects.toThrow('without requestedBy');

      const request = await alice.api.create(of('asked', { requestedBy: alice.name }));
      await expect(alice.api.patch(request, { spec: { approvedBy: bob.name } })).rejects.toThrow('your own name');
      await expect(approve(carol, request)).rejects.toThrow('takes the role kubetide-approve');
      await approve(bob, request);
      for (const edit of [
        { replicas: 30 },
        { for: '9h' },
        { keep: true },
        { targets: [{ kind: 'deploy', name: 'api' }] },
      ])
        await expect(alice.api.patch(request, { spec: edit })).rejects.toThrow('needs a new approval');
      await alice.api.patch(request, { spec: { for: '2h', approvedBy: null } });
    });

    test('lets no tenant write a status, even one who may do anything in the namespace', async ({ expect }) => {
      const { namespace } = await newTeam();
      const { api } = await newUser('owner', namespace, ['cluster-admin']);
      for (const manifest of [
        wake(namespace, 'w', { for: '1h' }),
        namespacedPolicy(namespace, 'p', [open('a', { awake: true })]),
      ]) {
        expect((await api.create({ ...manifest, status: { targets: 99 } })).status).toEqual({ observedGeneration: -1 });
        await expect(api.patch(manifest, { status: { targets: 99 } }, { subresource: 'status' })).rejects.toThrow(
          'only the kubetide worker writes it',
        );
      }
    });
  });
}
