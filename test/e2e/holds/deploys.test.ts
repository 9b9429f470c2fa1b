// Deploys go through during a hold and after it, and rollbacks and dead workers strand nothing.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { waitUntil } from '../../../src/sandbox/process/wait.ts';
import { inSeconds, open, policy, readersOf } from '../../support/holds.ts';
import { useInstall } from '../../support/install.ts';
import { deployment, hpa, scalableCrd, statefulSet } from '../../support/manifests.ts';
import { admin, helm, installCrd, kubectl, newFolder, newNamespace } from '../../support/sandbox.ts';

const install = useInstall();
const { replicas, bounds, traces, ownsSpec } = readersOf(admin);

describe.concurrent('field ownership', () => {
  test('helm upgrade and rollback succeed during a hold and after it', async ({ expect }) => {
    const namespace = await newNamespace();
    const web = deployment({ namespace, name: 'web' });
    const chart = newFolder();
    mkdirSync(join(chart, 'templates'));
    writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: web\nversion: 1.0.0\n');
    const template = JSON.stringify(deployment({ namespace, name: 'web', replicas: 12_345 })).replace(
      '12345',
      '{{ .Values.replicas }}',
    );
    writeFileSync(join(chart, 'templates/web.yaml'), template);
    const upgrade = (count) =>
      helm('upgrade', '--install', 'web', chart, '-n', namespace, '--set', `replicas=${count}`);
    const asleep = async () => [await replicas(web)(), await ownsSpec(web)()];

    await upgrade(3);
    await install.client.policies.apply(policy(namespace, [{ namespace }], [open('night', { atMost: 0 })]));
    await expect.poll(asleep).toEqual([0, false]);
    await upgrade(5);
    await expect.poll(asleep).toEqual([0, false]);
    await install.client.policies.delete(namespace);
    expect([await replicas(web)(), await traces(web)()]).toEqual([5, []]);
    await helm('rollback', 'web', '-n', namespace);
    expect(await replicas(web)()).toBe(3);
  });

  const custom = (options) => ({
    apiVersion: 'deploys.example.com/v1',
    kind: 'Pool',
    metadata: { namespace: options.namespace, name: 'web' },
    spec: { replicas: options.replicas },
  });
  test.for([
    ['Deployment', deployment, replicas, 6, 4],
    ['StatefulSet', statefulSet, replicas, 6, 4],
    ['Pool', custom, replicas, 6, 4],
    ['HorizontalPodAutoscaler', ({ replicas: min, ...rest }) => hpa({ ...rest, min, max: 9 }), bounds, [6, 9], [4, 9]],
  ])(
    'server-side apply of a %s succeeds during a hold and after it',
    async ([kind, build, read, held, kept], { expect }) => {
      if (kind === 'Pool') await installCrd(scalableCrd({ group: 'deploys.example.com', kind }));
      const namespace = await newNamespace();
      const object = build({ namespace, name: 'web', replicas: 2 });
      const deploy = (count) =>
        admin.apply(build({ namespace, name: 'web', replicas: count }), { fieldManager: 'pipeline' });
      const isHeld = async () => [await read(object)(), await ownsSpec(object)()];

      await deploy(2);
      await install.client.policies.apply(
        policy(namespace, [{ namespace, kind, apiVersion: object.apiVersion }], [open('rush', { atLeast: 6 })]),
      );
      await expect.poll(isHeld).toEqual([held, false]);
      await deploy(4);
      await expect.poll(isHeld).toEqual([held, false]);
      await install.client.policies.delete(namespace);
      expect([await read(object)(), await traces(object)()]).toEqual([kept, []]);
      await deploy(3);
    },
  );

  test('a rollback during a window and a resize loses neither', async ({ expect }) => {
    const { namespace, web, rollBack } = await withRevisions();
    await install.client.policies.apply(policy(namespace, [{ namespace }], [open('rush', { atLeast: 5 })]));
    await expect.poll(replicas(web)).toBe(5);
    const { holdId } = await install.client.changes.scaleTarget({
      namespace,
      kind: 'deploy',
      name: 'web',
      replicas: 7,
      for: '1h',
    });
    await rollBack();
    const holds = async () =>
      (await install.client.explain({ namespace, kind: 'deploy', name: 'web' }))[0].holds.length;
    await expect.poll(holds, { interval: 500 }).toBe(2);
    expect(await replicas(web)()).toBe(7);
    await install.client.changes.revert(holdId);
    await expect.poll(replicas(web), { timeout: 60_000 }).toBe(5);
    await install.client.policies.delete(namespace);
    expect(await replicas(web)()).toBe(3);
  });
});

/** A Deployment of 3 whose earlier revision knows nothing of any hold. */
async function withRevisions() {
  const namespace = await newNamespace();
  const web = deployment({ namespace, name: 'web', replicas: 3 });
  const revision = async () => (await admin.get(web)).metadata.annotations?.['deployment.kubernetes.io/revision'];
  await admin.create(web);
  await waitUntil('the rollout began', async () => (await revision()) === '1');
  await admin.patch(web, { spec: { template: { metadata: { annotations: { version: '2' } } } } });
  await waitUntil('the rollout began', async () => (await revision()) === '2');
  return { namespace, web, rollBack: () => kubectl('rollout', 'undo', 'deployment/web', '-n', namespace) };
}

test('a worker killed during a window, with a rollback meanwhile, still restores the size and replays nothing stale', async () => {
  const { namespace, web, rollBack } = await withRevisions();
  const night = open('night', { atMost: 0 }, 10);
  const missed = { name: 'missed', from: night.until, until: inSeconds(11), atLeast: 9 };
  await install.client.policies.apply(policy(namespace, [{ namespace }], [night, missed]));
  await expect.poll(replicas(web)).toBe(0);

  await install.crash(async () => {
    await rollBack();
    expect((await admin.get(web)).metadata.annotations).not.toHaveProperty(['kubetide.dev/ledger']);
    await delay(Date.parse(missed.until) - Date.now());
  });
  await expect.poll(replicas(web)).toBe(3);
  await expect.poll(traces(web)).toEqual([]);
  expect((await install.client.history({ namespace })).map(({ after }) => after?.replicas)).not.toContain(9);
});
