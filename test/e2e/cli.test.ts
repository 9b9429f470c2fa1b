import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { NOT_YET, open, policy, readersOf } from '../support/holds.ts';
import { newInstall, useInstall } from '../support/install.ts';
import { deployment, hpa } from '../support/manifests.ts';
import { admin, newFolder, newNamespace } from '../support/sandbox.ts';
import { runCli } from '../support/worker.ts';

const install = useInstall({
  KUBETIDE_BY: 'tester',
  KUBETIDE_MAX_REPLICAS: '100',
  KUBETIDE_UI_URL: 'http://ui.example',
  TZ: 'UTC',
});
const { replicas, bounds } = readersOf(admin);

async function shop(more = {}) {
  const namespace = await newNamespace();
  const web = deployment({ namespace, name: 'web', replicas: 2, ...more });
  await admin.create(web);
  const folder = newFolder();
  const save = (name, windows) => {
    writeFileSync(join(folder, `${name}.json`), JSON.stringify(policy(name, [{ namespace }], windows), null, 2));
    return join(folder, `${name}.json`);
  };
  return { namespace, web, folder, save };
}

async function ok(...args) {
  const { code, stdout, stderr } = await install.cli(...args);
  if (code !== 0) throw new Error(`kubetide ${args.join(' ')} exited with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

// A dozen commands, one after another: beside the tests below, each would get a fraction of a core.
test('plans, applies, explains, wakes, pauses and deletes a policy', async ({ expect }) => {
  const { namespace, web, save } = await shop({ labels: { 'argocd.argoproj.io/instance': 'shop' } });
  const file = save(namespace, [
    open('night', { atMost: 0 }, 10 * 3600),
    { ...NOT_YET, atMost: undefined, atLeast: '3x' },
  ]);

  const plan = await ok('plan', '-f', file);
  expect(plan).toMatch(/Deployment\/web +2 +0 +6\n/);
  expect(plan).toContain('RespectIgnoreDifferences=true');
  expect(plan).toMatch(/In all, with night, later it saves 1[56](\.\d)? pod-hours.*would create it/);

  const anHour = ['--to', new Date(Date.now() + 3_600_000).toISOString()];
  expect(await ok('plan', '-f', file, ...anHour)).toMatch(/In all, with night, later it saves 1[56](\.\d)? pod-hours/);

  expect(await ok('apply', '-f', file)).toContain(`policy/${namespace} created: 1 target held`);
  expect(await replicas(web)()).toBe(0);
  expect(await ok('explain', 'deploy/web', '-n', namespace)).toMatch(
    /Own size: +2\n.*window night: asleep\n.*until.*\n.*asked by tester\n[^]*Next: +2 at .*its own size/,
  );
  expect(await ok('status', namespace)).toContain('saves 2 pods, 0.2 cores');

  expect(await ok('wake', '-n', namespace, '--for', '1h', '--wait')).toMatch(/0 → 2[^]*Sleeps again at/);
  expect(await ok('status')).toMatch(
    new RegExp(`${namespace} +running +night .* 2/2[^]*wake/${namespace}/\\w+ +holding`),
  );
  const { targets, totals } = JSON.parse(await ok('status', namespace, '-o', 'json'));
  expect(Object.keys(targets[0]).join(' ')).toBe('cluster namespace kind name size baseline pods holds notes');
  expect(totals).toMatchObject({ targets: 1, held: 1 });
  await ok('revert', 'deploy/web', '-n', namespace);
  await ok('pause', namespace);
  expect(await ok('apply', '-f', file)).toContain('unchanged, still paused: 1 target held');
  await ok('delete', namespace, '--reason', 'all done');
  expect(await replicas(web)()).toBe(2);
  expect(await ok('history', 'deploy/web', '-n', namespace)).toMatch(
    /tester .* hold .* 2 → 0 +window night[^]*release .* 0 → 2 +all done/,
  );
});

describe.concurrent('the CLI', () => {
  test("credits a policy with no other owner's holds, and a deletion with no window", async ({ expect }) => {
    const { namespace, save } = await shop();
    const { changes, policies } = install.client;
    const file = save(namespace, [NOT_YET]);
    await ok('apply', '-f', file);
    const { holdId } = await changes.scaleTarget({ namespace, kind: 'deploy', name: 'web', replicas: 5, for: '1h' });
    const { totals, added, targets } = JSON.parse(await ok('status', namespace, '-o', 'json'));
    expect([totals.held, added.pods, targets[0].holds.length]).toEqual([0, 0, 1]);
    await install.client.workflows.stop(holdId);

    await ok('apply', '-f', save(namespace, [open('night', { atMost: 0 })]));
    await policies.delete(namespace);
    const history = await ok('history', 'deploy/web', '-n', namespace);
    expect(history).toMatch(new RegExp(`${holdId} +cancel`));
    expect(history).toMatch(/release .* 0 → 2\n$/);
  });

  test('makes the running policies match a folder, and prunes only its own set', async ({ expect }) => {
    const { namespace, folder, save } = await shop();
    const [a, b, c] = ['a', 'b', 'c'].map((letter) => `${namespace}-${letter}`);
    await install.client.policies.apply(policy(c, [{ namespace }], [NOT_YET]));
    save(a, [NOT_YET]);
    const second = save(b, [NOT_YET]);
    const sync = ['-f', folder, '--set', namespace, '--prune', '-o', 'json'];
    const actions = async (command) => JSON.parse(await ok(command, ...sync)).policies.map(({ action }) => action);
    expect(await actions('apply')).toEqual(['create', 'create']);

    rmSync(second);
    save(a, [{ ...NOT_YET, atMost: 1 }]);
    expect(await actions('plan')).toEqual(['change', 'delete']);
    expect(await actions('apply')).toEqual(['change', 'delete']);
    expect(await Promise.all([a, b, c].map((name) => install.client.workflows.isRunning(`policy/${name}`)))).toEqual([
      true,
      false,
      true,
    ]);
  });

  test('starts none of a folder if the worker refuses one', async ({ expect }) => {
    const { namespace, folder, save } = await shop();
    save(namespace, [NOT_YET]);
    const bad = save(`${namespace}-big`, [open('rush', { atLeast: 101 })]);
    expect(await install.cli('apply', '-f', folder)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(`${bad}:1: spec.windows\\[0\\].atLeast`),
    });
    expect(await install.client.workflows.isRunning(`policy/${namespace}`)).toBe(false);
  });

  test('resizes an HPA, asks before a large change, and prints what to put in Git', async ({ expect }) => {
    const namespace = await newNamespace();
    const scaler = hpa({ namespace, name: 'web', min: 3, max: 10 });
    await admin.create(scaler);
    const resize = (...args) => install.cli('hpa', 'resize', 'web', '-n', namespace, ...args);
    const refused = await Promise.all([
      resize('--min', '4'),
      resize('--min', '7', '--for', '1h'),
      resize('--max', '9', '--permanent'),
      resize('--min', '1.5', '--for', '1h'),
    ]);
    expect(
      refused.map(({ code, stderr }) => [code, /how long|doubles|reduces|whole number/.exec(stderr)?.[0]]),
    ).toEqual([
      [2, 'how long'],
      [2, 'doubles'],
      [2, 'reduces'],
      [2, 'whole number'],
    ]);
    expect(refused[1].stderr).toMatch(/3 to 10 → 7 to 10 +would change\n/);
    expect(await bounds(scaler)()).toEqual([3, 10]);

    expect((await resize('--min', '6', '--for', '1h')).stdout).toMatch(
      /3 to 10 → 6 to 10[^]*Reverts at .*\nhttp:\/\/ui.example\/namespaces\/.*\/resize%2Fweb/,
    );
    expect(await ok('extend', 'hpa/web', '-n', namespace, '--for', '1h')).toMatch(/now ends at .*\(in 1h5\dm\)/);
    expect(await ok('keep', 'hpa/web', '-n', namespace)).toContain('spec:\n  minReplicas: 6\n  maxReplicas: 10');
  });

  test('a contested resize is exit 3', async ({ expect }) => {
    const { namespace, web } = await shop();
    const { holdId } = await install.client.changes.scaleTarget({
      namespace,
      kind: 'deploy',
      name: 'web',
      replicas: 3,
      for: '1h',
    });
    for (let round = 0; round < 4; round++) {
      await expect.poll(replicas(web)).toBe(3);
      await admin.apply(web, { fieldManager: 'helm-controller', force: true });
    }
    await expect.poll(async () => (await install.client.changes.status(holdId)).counts.contested).toBe(1);
    expect(await install.cli('extend', holdId, '--for', '1m')).toMatchObject({
      code: 3,
      stdout: expect.stringContaining('driftDetection.ignore'),
    });
  });

  test('says so when no worker is polling, instead of hanging', async ({ expect }) => {
    expect(await runCli(await newInstall(), ['status'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no worker is polling'),
    });
  });
});

test('status names a workflow whose tasks keep failing', async ({ expect }) => {
  const { workflows } = install.client;
  await workflows.start({ type: 'fromALaterRelease', id: 'unknown-type', input: {}, summary: 'Fails every task' });
  await expect.poll(() => workflows.stuck(), { timeout: 60_000, interval: 1000 }).toEqual(['unknown-type']);
  expect(await install.cli('status')).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('unknown-type: its tasks keep failing'),
  });
});
