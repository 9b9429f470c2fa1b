// An incident and a review, as the people who have those jobs go through them.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { freePort } from '../../src/sandbox/process/ports.ts';
import { recordHistory } from '../support/histories.ts';
import { NOT_YET, open, policy, readersOf } from '../support/holds.ts';
import { useInstall } from '../support/install.ts';
import { deployment, hpa } from '../support/manifests.ts';
import { admin, newFolder, newNamespace, uniqueName } from '../support/sandbox.ts';
import { runAnswering } from '../support/terminal.ts';
import { runCli } from '../support/worker.ts';

const guarded = uniqueName('guarded');
const install = useInstall({ KUBETIDE_MAX_REPLICAS: '100', KUBETIDE_APPROVAL_NAMESPACES: guarded });
const { bounds, replicas, traces, scale: scaleByHand } = readersOf(admin);

const closedPort = await freePort();
const withoutTemporal = () => ({ ...install.env, TEMPORAL_ADDRESS: `127.0.0.1:${closedPort}` });

async function ok(...args: string[]) {
  const { code, stdout, stderr } = await install.cli(...args);
  if (code !== 0) throw new Error(`kubetide ${args.join(' ')} exited with ${code}:\n${stdout}${stderr}`);
  return { stdout, stderr };
}

async function deployments(sizes: Record<string, number>, inNamespace?: string) {
  const namespace = inNamespace ?? (await newNamespace());
  const objects = Object.entries(sizes).map(([name, size]) => deployment({ namespace, name, replicas: size }));
  await Promise.all(objects.map((object) => admin.create(object)));
  const targets = Object.keys(sizes).map((name) => ({ kind: 'Deployment', name }));
  return { namespace, objects, targets, sizes: () => Promise.all(objects.map((object) => replicas(object)())) };
}

describe.concurrent('the second day', () => {
  test('with five HPAs: raise, hand over, extend, keep one, revert the rest, read the timeline', async ({ expect }) => {
    const names = ['search', 'cart', 'checkout', 'auth', 'images'];
    const { namespace } = await deployments(Object.fromEntries(names.map((name, index) => [name, index + 1])));
    const fromGit = { 'argocd.argoproj.io/instance': 'shop' };
    const hpas = names.map((name, index) =>
      hpa({ namespace, name, min: index + 1, max: 10, labels: index === 1 ? fromGit : {} }),
    );
    await Promise.all(hpas.map((object) => admin.create(object)));
    const minimums = async () => (await Promise.all(hpas.map((object) => bounds(object)()))).map(([min]) => min);
    const as = (name: string) => ['-n', namespace, '--by', name];

    const sizes = ['--min', '2x', '--max', '+5', '--for', '1h'];
    const raised = await ok(
      'hpa',
      'resize',
      ...names,
      ...sizes,
      ...as('alice'),
      '--reason',
      'incident 4711',
      '-o',
      'json',
    );
    const { holdId, until } = JSON.parse(raised.stdout);
    expect([await minimums(), await bounds(hpas[4])()]).toEqual([
      [2, 4, 6, 8, 10],
      [10, 15],
    ]);
    expect(raised.stderr.match(/^warning: .*/gm)).toEqual([
      'warning: HorizontalPodAutoscaler/cart: Argo CD manages it, and may undo this',
    ]);

    const [listing, status, explained] = await Promise.all([
      runCli(withoutTemporal(), ['holds', '-n', namespace]),
      ok('status', holdId),
      ok('explain', holdId, '-n', namespace),
    ]);
    expect(listing.stdout.match(new RegExp(`${holdId} .*\\(in .*\\) +alice +incident 4711`, 'g'))).toHaveLength(5);
    expect(status.stdout).toMatch(/by alice: incident 4711[^]*Deployment\/images +\d+ \(10 to 15\) +5 to 10/);
    expect(explained.stdout.match(/Next: .*its own size/g)).toHaveLength(5);

    const extended = await ok('extend', 'hpa/auth', '--for', '30m', ...as('bob'), '-o', 'json');
    expect(Date.parse(JSON.parse(extended.stdout).until) - Date.parse(until)).toBe(30 * 60_000);
    expect(extended.stderr).toMatch(/also has (HorizontalPodAutoscaler\/(search|cart|checkout|images)[,.] ?){4}\n/);

    const declined = await runAnswering(install.env, 'n', ['keep', 'hpa/search', ...as('bob')]);
    expect(declined).toMatchObject({ code: 1, stderr: expect.stringContaining('This keeps all 5 objects.') });
    const kept = await ok('keep', 'hpa/search', '--only', ...as('bob'), '--reason', 'the new normal');
    expect(kept.stdout).toContain('minReplicas: 2\n  maxReplicas: 15');
    expect([await traces(hpas[0])(), await minimums()]).toEqual([[], [2, 4, 6, 8, 10]]);

    await ok('revert', holdId, '--by', 'carol', '--reason', 'over');
    expect([await minimums(), await bounds(hpas[0])()]).toEqual([
      [2, 2, 3, 4, 5],
      [2, 15],
    ]);
    await install.client.changes.ended(holdId);
    await recordHistory(install.client, 'resize-relative-kept-one', holdId);

    const timeline = await ok('history', holdId, '--since', '2d');
    const steps = timeline.stdout
      .trim()
      .split('\n')
      .slice(1)
      .map((line) => line.split(/ {2,}/));
    expect(steps.map(([, who, , action]) => `${who} ${action}`)).toEqual([
      ...Array(5).fill('alice hold'),
      'bob extend',
      'bob keep',
      'carol revert',
      ...Array(4).fill('carol release'),
    ]);
    expect(steps[6].slice(4)).toEqual([expect.stringMatching(/HorizontalPodAutoscaler\/search$/), 'the new normal']);
    expect(timeline.stderr).toContain('Temporal keeps what has ended for only 1d');
  });

  test('an unknown name, or a size past the cap, changes nothing; and a multiple counts from the size now', async ({
    expect,
  }) => {
    const { changes, policies } = install.client;
    const { namespace, targets, sizes } = await deployments({ a: 2, b: 3 });
    const scale = (more) => changes.scaleTarget({ namespace, targets, for: '1h', ...more });
    await expect(
      scale({ replicas: 5, targets: [...targets, { kind: 'Deployment', name: 'typo' }] }),
    ).rejects.toMatchObject({
      type: 'NotFound',
      message: expect.stringContaining('Deployment/typo'),
    });
    await expect(scale({ replicas: '40x' })).rejects.toMatchObject({ type: 'LimitExceeded' });
    expect(await sizes()).toEqual([2, 3]);

    await policies.apply(
      policy(namespace, [{ namespace, kind: 'Deployment', name: 'a' }], [open('lunch', { atLeast: 4 })]),
    );
    await expect.poll(sizes).toEqual([4, 3]);
    const { holdId } = await scale({ replicas: '2x' });
    expect(await sizes()).toEqual([8, 6]);
    expect(await changes.statuses()).toContainEqual({
      id: holdId,
      status: expect.objectContaining({ state: 'holding' }),
    });
    await changes.revert(holdId);
    await scale({ replicas: '+1', for: undefined });
    await policies.delete(namespace);
    expect(await sizes()).toEqual([3, 4]);
    const { identity } = install.client.workflows.temporal.options;
    const entries = await install.client.history({ workflow: holdId });
    expect(entries.map((entry) => [entry.by, entry.identity])).toEqual(Array(5).fill([undefined, identity]));
  });

  test('one object is extended, another reverted, and the hold ends with its last', async ({ expect }) => {
    const { changes } = install.client;
    const { namespace, targets, sizes } = await deployments({ a: 1, b: 1, c: 1 });
    const hold = await changes.scaleTarget({ namespace, targets, replicas: 2, for: '1h', by: 'alice' });
    const [a, b, c] = hold.targets.toSorted((one, other) => one.name.localeCompare(other.name));

    const own = await changes.extend(hold.holdId, { for: '1h', by: 'bob' }, { only: a });
    expect(Date.parse(own.until) - Date.parse(hold.until)).toBe(3_600_000);
    await changes.revert(hold.holdId, {}, { only: b });
    expect(await sizes()).toEqual([2, 1, 2]);
    await expect(changes.keep(hold.holdId, {}, { only: b })).rejects.toMatchObject({ type: 'NotFound' });
    expect(await changes.status(hold.holdId)).toMatchObject({ endedFor: [{ how: 'extended' }, { how: 'reverted' }] });
    await changes.revert(hold.holdId, { by: 'carol' }, { only: c });
    expect(await changes.ended(hold.holdId)).toMatchObject({ ended: { how: 'reverted', by: 'carol' } });
    expect(await sizes()).toEqual([2, 1, 1]);
    expect(await install.client.history({ workflow: hold.holdId })).toContainEqual(
      expect.objectContaining({ action: 'extend', by: 'bob', reason: `continues as ${own.holdId}` }),
    );
    await changes.revert(own.holdId);
    expect(await sizes()).toEqual([1, 1, 1]);
  });

  test("an object that someone has resized since is not listed among a hold's others", async ({ expect }) => {
    const { namespace, objects, targets } = await deployments({ a: 1, b: 1, c: 1 });
    await install.client.changes.scaleTarget({ namespace, targets, replicas: 2, for: '1h' });
    await scaleByHand(objects[1], 7);
    await expect.poll(traces(objects[1])).toEqual([]);
    expect((await ok('revert', 'deploy/a', '-n', namespace)).stderr).toContain('also has Deployment/c.');
  });

  test('a wake does not take back the object that has left it', async ({ expect }) => {
    const { changes, policies } = install.client;
    const { namespace, sizes } = await deployments({ a: 1, b: 1 });
    await policies.apply(policy(namespace, [{ namespace }], [open('night', { atMost: 0 })]));
    await expect.poll(sizes).toEqual([0, 0]);
    const { holdId, targets } = await changes.wake({ namespace, for: '1h' });
    await changes.revert(holdId, {}, { only: targets.find(({ name }) => name === 'a') });
    await changes.extend(holdId, { for: '1m' });
    expect(await sizes()).toEqual([0, 1]);
  });

  test('neither a relative size nor keeping one object gets round an approval', async ({ expect }) => {
    const { changes } = install.client;
    await admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: guarded } });
    const { namespace, targets, sizes } = await deployments({ a: 1, b: 1 }, guarded);
    const scale = (size) => changes.scaleTarget({ namespace, targets, replicas: size, for: '1h' });
    const forbidden = { type: 'Forbidden', message: expect.stringContaining('--approval-namespaces') };
    const { holdId, targets: held } = await scale('2x');
    await expect(scale('2x')).rejects.toMatchObject(forbidden);
    await expect(changes.keep(holdId, {}, { only: held[0] })).rejects.toMatchObject(forbidden);
    expect(await sizes()).toEqual([2, 2]);
    await changes.revert(holdId);
    expect(await sizes()).toEqual([1, 1]);
  });

  test('a review shows fields and sizes, apply asks before it lowers, and an export differs in nothing', async ({
    expect,
  }) => {
    const [first, second] = await Promise.all([deployments({ web: 2 }), deployments({ old: 1 })]);
    const name = first.namespace;
    const file = join(newFolder(), 'policy.json');
    const lunch = open('off', { atLeast: 4 });
    const running = policy(name, [{ namespace: name }, { namespace: second.namespace }], [lunch, NOT_YET]);
    await install.client.policies.apply(running);
    await expect.poll(second.sizes).toEqual([4]);
    writeFileSync(file, JSON.stringify(policy(name, [{ namespace: name }], [{ ...lunch, atLeast: 5 }, NOT_YET])));

    const [diff, declined, broken] = await Promise.all([
      install.cli('diff', '-f', file),
      runAnswering(install.env, 'n', ['apply', '-f', file]),
      runCli(withoutTemporal(), ['diff', '-f', file]),
    ]);
    expect([diff.code, declined.code, broken.code]).toEqual([1, 1, 2]);
    expect(diff.stdout).toContain(
      `- spec.targets[1]: {"namespace":"${second.namespace}"}\n~ spec.windows[off].atLeast: 4 → 5\n`,
    );
    expect(diff.stdout).toMatch(
      /2 objects would change size now:\n.*\n.*Deployment\/old +4 → 1\n.*Deployment\/web +4 → 5\n$/,
    );
    expect(declined.stderr).toContain('This lowers 1 running workload at once.');
    expect([await first.sizes(), await second.sizes()]).toEqual([[4], [4]]);

    const { stdout: exported } = await ok('export', name);
    expect(await runCli(install.env, ['diff', '-f', '-'], exported)).toMatchObject({ code: 0, stdout: '' });
  });
});
