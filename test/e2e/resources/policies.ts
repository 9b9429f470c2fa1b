import { describe, test } from 'vitest';
import { fileOf } from '../../../src/cli/policies/export.ts';
import { writePrivate } from '../../../src/sandbox/certificates.ts';
import { argoHealth, example, fluxStatus } from '../../support/git-ops.ts';
import { inSeconds, NOT_YET, open, policy as commandPolicy } from '../../support/holds.ts';
import { deployment, hpa, statefulSet } from '../../support/manifests.ts';
import { namespacedPolicy, scalingPolicy, wake, type Install, type ResourceCluster } from '../../support/resources.ts';
import { newFolder, uniqueName } from '../../support/sandbox.ts';

export function describePolicies(cluster: ResourceCluster, install: Install) {
  const { admin, kubectl, newTeam, replicas, traces, events, status, condition, phase, stalled } = cluster;
  const verdicts = async (object) => admin.get(object).then((live) => [argoHealth(live), fluxStatus(live)]);

  describe('a policy that is a resource', () => {
    test('is started, changed and removed with it, and says so in its status', async ({ expect }) => {
      const { namespace, web } = await newTeam();
      const rush = open('rush', { atLeast: 5 });
      const policy = scalingPolicy(namespace, [{ namespace }], [rush]);
      const created = await admin.apply(policy);
      expect([argoHealth(created), fluxStatus(created)]).toEqual(['Progressing', 'InProgress']);
      await kubectl('wait', '--for=condition=Ready', `scalingpolicy/${namespace}`, '--timeout=60s');
      expect(await replicas(web)()).toBe(5);
      await expect.poll(condition(policy, 'PodsReady')).toMatchObject({ status: 'True' });
      expect(await verdicts(policy)).toEqual(['Healthy', 'Current']);
      expect(await kubectl('get', 'scalingpolicy', namespace)).toMatch(
        new RegExp(
          `READY +STATUS +TARGETS +OPEN WINDOWS +NEXT CHANGE +AGE\n${namespace} +True +Applied +1 +rush +${rush.until.slice(0, 19)}`,
        ),
      );

      await admin.apply(scalingPolicy(namespace, [{ namespace }], [{ ...rush, atLeast: 3 }]));
      await expect.poll(phase(policy)).toBe('Applied');
      expect(await replicas(web)()).toBe(3);
      await admin.create(deployment({ namespace, name: 'late', replicas: 1 }));
      await expect.poll(status(policy)).toMatchObject({ targets: 2, workflowId: `policy/${namespace}@home` });

      await admin.delete(policy);
      await expect.poll(traces(web)).toEqual([]);
      expect(await replicas(web)()).toBe(2);
      await expect.poll(() => install.client.workflows.isRunning(`policy/${namespace}@home`)).toBe(false);
      const history = await install.client.history({ workflow: `policy/${namespace}@home` });
      expect(history).toContainEqual(
        expect.objectContaining({ action: 'delete', reason: 'its ScalingPolicy was deleted' }),
      );
      // The worker that passed the resource on is not its author.
      expect(history.filter(({ by, identity }) => by ?? identity)).toEqual([]);
    });

    test("takes over from the command's policy that it was exported from, with no dip", async ({ expect }) => {
      const { namespace, web } = await newTeam();
      const { policies } = install.client;
      const spec = { except: { dates: ['2027-05-01'] } };
      await policies.apply(commandPolicy(namespace, [{ namespace }], [open('on', { atLeast: '2x' })], spec));
      await expect.poll(replicas(web)).toBe(4);
      const file = writePrivate(newFolder(), 'policy.yaml', fileOf(await policies.status(namespace)));
      await kubectl('apply', '-f', file);
      await kubectl('wait', '--for=condition=Ready', `scalingpolicy/${namespace}`, '--timeout=60s');
      await policies.delete(namespace);
      expect(await replicas(web)()).toBe(4);
      const sizes = (await install.client.history({ namespace })).flatMap(({ after }) => after?.replicas ?? []);
      expect(sizes).toEqual([4]);
      await kubectl('delete', '-f', file);
      await expect.poll(replicas(web)).toBe(2);
    });

    test('follows its edges in its status', async ({ expect }) => {
      const { namespace, web, alice } = await newTeam();
      const policy = namespacedPolicy(namespace, 'short', [open('nap', { atMost: 0 }, 20), NOT_YET]);
      await alice.api.create(policy);
      await expect.poll(status(policy)).toMatchObject({ openWindows: 'nap' });
      await expect.poll(replicas(web)).toBe(0);
      await expect
        .poll(async () => (await status(policy)()).nextChange, { timeout: 60_000 })
        .toContain(NOT_YET.from.slice(0, 19));
      await expect.poll(phase(policy)).toBe('Applied');
      expect([(await status(policy)()).openWindows, await replicas(web)()]).toEqual([undefined, 2]);
    });

    test('is Ready when its sizes are written, although its pods are not', async ({ expect }) => {
      const { namespace, alice } = await newTeam();
      const podAnnotations = { 'sandbox.kubetide.dev/ready': '1h' };
      await admin.create(deployment({ namespace, name: 'slow', replicas: 1, podAnnotations }));
      const policy = namespacedPolicy(namespace, 'rush', [open('rush', { atLeast: 2 })]);
      await alice.api.create(policy);
      await expect.poll(phase(policy)).toBe('Applied');
      await expect.poll(condition(policy, 'PodsReady')).toMatchObject({
        status: 'False',
        message: 'Not all pods are Ready in Deployment/slow.',
      });
    });

    test('keeps its last good version running through bad edits, and says what is wrong', async ({ expect }) => {
      const { namespace, web, alice } = await newTeam();
      const night = open('night', { atMost: 0 });
      const policy = namespacedPolicy(namespace, 'night', [night]);
      await alice.api.apply(policy);
      await expect.poll(phase(policy)).toBe('Applied');
      for (const [spec, cause] of [
        [{ timeZone: 'Europe/Berln' }, 'InvalidInput: spec.timeZone: "Europe/Berln" is not a time zone. Did you mean'],
        [{ windows: [{ name: 'a', during: '9-5', atMost: 0 }] }, 'InvalidInput: spec.windows[0].during: '],
        [{ windows: [{ name: 'a', during: 7, atMost: 0 }] }, 'InvalidInput: spec.windows[0].during: must be a span'],
        [{ windows: [{ ...night, atMost: 'half' }] }, 'InvalidInput: spec.windows[0].atMost: '],
        [{ windows: [open('a', { atLeast: 51 })] }, 'LimitExceeded: spec.windows[0].atLeast: 51 is above'],
        [{ targets: [{ selector: 'a in b' }] }, 'InvalidInput: spec.targets[0].selector: '],
      ] as const) {
        await alice.api.apply(namespacedPolicy(namespace, 'night', [night], spec));
        await expect.poll(stalled(policy)).toContain(cause);
      }
      expect(await verdicts(policy)).toEqual(['Degraded', 'Failed']);
      await expect.poll(events(namespace)).toContainEqual(expect.stringContaining('InvalidInput: spec.timeZone'));
      expect(await status(policy)()).toMatchObject({ openWindows: 'night' });
      expect(await replicas(web)()).toBe(0);
      await alice.api.apply(policy);
      await expect.poll(phase(policy)).toBe('Applied');
    });

    test('reads its holidays from a ConfigMap, and again when that changes', async ({ expect }) => {
      const { namespace, alice } = await newTeam();
      const holidays = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: 'holidays' } };
      const policy = namespacedPolicy(namespace, 'office-hours', []);
      const dates = async () =>
        (await install.client.policies.status(`${namespace}/office-hours@home`)).policy.spec.except?.dates;
      await alice.kubectl('apply', '-n', namespace, '-f', 'examples/resources/office-hours.yaml');
      await expect.poll(dates).toEqual(['2027-01-01', '2027-03-29']);

      const calendar =
        'BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nDTSTART;VALUE=DATE:20270501\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n';
      const saved = Buffer.from(`\ufeff${calendar}`, 'utf16le').toString('base64');
      await alice.api.patch(holidays, { data: null, binaryData: { 'work.ics': saved } });
      await expect.poll(dates).toEqual(['2027-05-01']);
      await alice.api.patch(holidays, { data: { dates: '31.12.2027' } });
      await expect
        .poll(stalled(policy))
        .toContain(`spec.except.configMap: the ConfigMap ${namespace}/holidays at dates: `);
      await alice.api.delete(holidays);
      await expect.poll(stalled(policy)).toContain('does not exist');
      expect(await dates()).toEqual(['2027-05-01']);
    });

    test('picks working days from its calendar, and warns until it does', async ({ expect }) => {
      const { namespace, alice } = await newTeam();
      const event = 'BEGIN:VEVENT\nDTSTART;VALUE=DATE:20991010\nSUMMARY:Working day\nEND:VEVENT';
      const data = { 'all.ics': `BEGIN:VCALENDAR\n${event}\nEND:VCALENDAR\n` };
      await alice.api.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: 'days' }, data });
      const policy = namespacedPolicy(namespace, 'days', [NOT_YET], { except: { configMap: { name: 'days' } } });
      await alice.api.create(policy);
      await expect
        .poll(cluster.events(namespace))
        .toContainEqual(expect.stringMatching(/^CheckCalendar: .*working day/));
      await alice.api.patch(policy, { spec: { except: { events: { workdays: ['working'] } } } });
      const except = async () => (await cluster.status(policy)()).accepted?.policy.spec.except;
      await expect.poll(except).toEqual({ dates: [], workdays: ['2099-10-10'] });
    });

    test('keeps a sleep past its window until a wake ends it, and leaves out names', async ({ expect }) => {
      const { namespace, web, alice } = await newTeam();
      const gateway = await admin.create(deployment({ namespace, name: 'gateway', replicas: 1 }));
      const off = open('off', { atMost: 0, untilWoken: true });
      const policy = namespacedPolicy(namespace, 'off', [off], { targets: [{ exclude: ['gate*'] }] });
      await alice.api.create(policy);
      await expect.poll(replicas(web)).toBe(0);
      await alice.api.patch(policy, { spec: { windows: [{ ...off, until: inSeconds(2) }] } });
      const end = async () => Number((await admin.get(web)).metadata.labels['kubetide.dev/held']?.split('_')[3]) * 1000;
      await expect.poll(end).toBeGreaterThan(Date.now() + 30 * 86_400_000);
      await expect.poll(phase(policy)).toBe('Applied');
      expect([await replicas(web)(), await replicas(gateway)()]).toEqual([0, 1]);

      const request = await alice.api.create(wake(namespace, 'now', { for: '1h' }));
      const ledger = async () => (await admin.get(web)).metadata.annotations['kubetide.dev/ledger'];
      await expect.poll(ledger).not.toContain('untilWoken');
      await alice.api.delete(request);
      await expect.poll(cluster.traces(web)).toEqual([]);
      expect(await replicas(web)()).toBe(2);
    });

    test('selects namespaces by glob, new ones too, which a tenant cannot', async ({ expect }) => {
      const prefix = uniqueName('preview');
      const spared = await newTeam({ prefix });
      const targets = [{ namespace: `${prefix}-*`, exclude: [spared.namespace] }];
      const policy = await admin.create(scalingPolicy(prefix, targets, [open('night', { atMost: 0 })]));
      await expect.poll(phase(policy)).toBe('Applied');
      const later = await newTeam({ prefix });
      await expect.poll(replicas(later.web)).toBe(0);
      expect(await replicas(spared.web)()).toBe(2);
      const own = namespacedPolicy(spared.namespace, 'wide', [NOT_YET], { targets });
      await expect(spared.alice.api.create(own)).rejects.toThrow('spec.targets[0].namespace');
    });

    test('is paused by suspend, and by an annotation that Git leaves alone', async ({ expect }) => {
      const { namespace, web, alice } = await newTeam();
      const night = open('night', { atMost: 0 });
      const policy = namespacedPolicy(namespace, 'night', [night]);
      const name = `${namespace}/night@home`;
      await alice.api.apply(namespacedPolicy(namespace, 'night', [night], { suspend: true }));
      await expect.poll(phase(policy)).toBe('Suspended');
      expect([await replicas(web)(), ...(await verdicts(policy))]).toEqual([2, 'Suspended', 'Current']);
      await alice.api.apply(policy);
      await expect.poll(replicas(web)).toBe(0);

      const annotate = (value) =>
        alice.api.patch(
          policy,
          { metadata: { annotations: { 'kubetide.dev/paused': value } } },
          { fieldManager: 'other' },
        );
      await annotate('incident 7');
      await alice.api.apply(policy);
      await expect.poll(phase(policy)).toBe('Suspended');
      expect((await install.client.policies.status(name)).paused?.reason).toContain('incident 7');
      await annotate(null);
      await expect.poll(() => install.client.policies.status(name)).toMatchObject({ state: 'running' });
    });

    test('shares its name with no other, cannot be edited in Temporal, and blocks no namespace', async ({ expect }) => {
      const [one, other] = await Promise.all([newTeam(), newTeam()]);
      const name = one.namespace;
      const floor = (atLeast: number) => [open('rush', { atLeast })];
      await one.alice.api.create(namespacedPolicy(one.namespace, name, floor(3)));
      await other.alice.api.create(namespacedPolicy(other.namespace, name, floor(4)));
      await admin.create(scalingPolicy(name, [{ namespace: one.namespace }], [NOT_YET]));
      const typed = scalingPolicy(name, [{ namespace: one.namespace }], floor(1)) as never;
      await install.client.policies.apply(typed);
      await expect.poll(replicas(one.web)).toBe(3);
      await expect.poll(replicas(other.web)).toBe(4);
      await expect
        .poll(
          async () =>
            (await install.client.policies.list()).map((each) => each.name).filter((each) => each.includes(name))
              .length,
        )
        .toBe(4);

      const handle = install.client.workflows.temporal.workflow.getHandle(`policy/${other.namespace}/${name}@home`);
      await expect(handle.executeUpdate('setPolicy', { args: [{ policy: typed }] })).rejects.toMatchObject({
        cause: {
          type: 'Forbidden',
          message: expect.stringContaining(`kubectl edit namespacedscalingpolicy.kubetide.dev/${name}`),
        },
      });
      await admin.delete(`/api/v1/namespaces/${other.namespace}`);
      await expect
        .poll(() => admin.tryGet(`/api/v1/namespaces/${other.namespace}`), { timeout: 90_000, interval: 500 })
        .toBeUndefined();
      await expect.poll(() => install.client.workflows.isRunning(handle.workflowId)).toBe(false);
    });

    test("changes only fields that the examples' ignore rules name, and lets a Kustomization apply", async ({
      expect,
    }) => {
      const { namespace, web } = await newTeam();
      const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'job', image: 'example/job:1' }] } };
      const fromGit = [
        statefulSet({ namespace, name: 'db', replicas: 1 }),
        deployment({ namespace, name: 'api', replicas: 2 }),
        hpa({ namespace, name: 'web', min: 2, max: 4 }),
        {
          apiVersion: 'batch/v1',
          kind: 'CronJob',
          metadata: { namespace, name: 'report' },
          spec: { schedule: '0 0 1 1 *', suspend: false, jobTemplate: { spec: { template } } },
        },
      ];
      const kustomized = deployment({ namespace, name: 'bare' });
      const flux = { fieldManager: 'kustomize-controller', force: true };
      const before = await Promise.all(fromGit.map((object) => admin.create(object)));
      await admin.apply(kustomized, flux);
      const policies = [
        namespacedPolicy(namespace, 'night', [open('night', { atMost: 0 })], {
          targets: [{ kinds: ['deploy', 'sts', 'cj'] }],
        }),
        namespacedPolicy(namespace, 'rush', [open('rush', { atLeast: 5, raiseMax: true })], {
          targets: [{ kind: 'hpa', name: 'web' }],
        }),
      ];
      for (const policy of policies) await admin.apply(policy, flux);
      for (const policy of policies) await expect.poll(phase(policy)).toBe('Applied');
      expect(example('flux/policies.yaml').spec.wait).toBe(true);

      for (const { spec, ...object } of before) {
        const live = (await admin.get(object)).spec;
        const changed = Object.keys(live).filter((key) => JSON.stringify(live[key]) !== JSON.stringify(spec[key]));
        const pointers = changed.map((key) => `/spec/${key}`).toSorted();
        const argo = example('argocd/application.yaml').spec.ignoreDifferences.find(
          ({ group, kind }) => kind === object.kind && object.apiVersion.startsWith(`${group}/`),
        );
        const helm = example('flux/helm-release.yaml').spec.driftDetection.ignore.find(
          ({ target }) => target.kind === object.kind,
        );
        expect([argo.jsonPointers.toSorted(), helm.paths.toSorted()]).toEqual([pointers, pointers]);
      }
      expect((await admin.apply(kustomized, flux)).spec.replicas).toBe(0);
      expect(await replicas(web)()).not.toBe(0);
    });
  });
}
