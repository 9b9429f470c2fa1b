// What the engine makes of the entries, on objects in memory.
import { expect, test } from 'vitest';
import { shortHash } from '../../../src/domain/hash.ts';
import { groupsOf, isReady } from '../../../src/domain/holds/group.ts';
import { formatLedger } from '../../../src/domain/holds/ledger-format.ts';
import { planPass } from '../../../src/domain/holds/pass.ts';
import { begin } from '../../../src/domain/holds/progress.ts';
import { readByEntry } from '../../../src/domain/holds/read-by-entry.ts';
import { resultOf } from '../../../src/domain/holds/report.ts';
import { describeSizes, toSizes } from '../../../src/domain/holds/results.ts';
import { select } from '../../../src/domain/holds/select.ts';
import { inspectGroup, summarise } from '../../../src/domain/inspect/inspection.ts';
import { BUILT_IN_KINDS } from '../../../src/domain/kinds/built-in.ts';
import { sizeFieldsOf } from '../../../src/domain/kinds/fields.ts';
import { compileEntry } from '../../../src/domain/kinds/status.ts';
import { settingsSchema } from '../../../src/domain/settings.ts';
import { sampleOf, SAMPLES } from '../../support/kinds.ts';
import { LATER, Model, NOW, objectOf, owner } from '../holds/model.ts';

const merged = (base, more) =>
  more instanceof Object && !Array.isArray(more)
    ? { ...base, ...Object.fromEntries(Object.entries(more).map(([key, value]) => [key, merged(base?.[key], value)])) }
    : more;

function read(kind, change = {}, { entry = BUILT_IN_KINDS[kind], marks = { labels: {} } } = {}) {
  const object = merged(merged(sampleOf(kind, 'shop'), { metadata: { generation: 1 } }), change);
  const compiled = compileEntry(entry, SAMPLES[kind].scale && '/status/readyReplicas');
  const { traits } = readByEntry({ fields: sizeFieldsOf(entry), compiled }, object, { kind, ...marks });
  return objectOf('workload', {}, { kind, uid: kind, ...marks, ...traits });
}

const modelOf = (object) => new Model('workload', object.values, object);
const sizeOf = (values) => describeSizes(toSizes(values));

function pass(objects, claim, rule = {}) {
  const targets = [{ kinds: ['*'], namespace: 'shop', ...rule }];
  const whole = { type: 'resize', owner: 'w', mode: 'place', targets, holds: [], ...claim };
  const snapshot = { objects, candidates: [{ rule: targets[0], objects }], namespaces: new Map(), gaps: [] };
  const { tasks } = planPass(snapshot, whole, { install: 'i', limits: settingsSchema.parse({}), now: NOW, waits: {} });
  const by = { install: 'i', workflow: 'w' };
  return tasks.map((task) => resultOf({ ...begin(task, by), after: task.plan?.after ?? {} }, 'c', whole, by));
}

const windows = (...asks) => ({
  type: 'policy',
  policy: { orderTimeout: 0, maxWake: 0, timeZone: 'UTC' },
  holds: asks.map((ask, index) => ({ id: `w${index}`, ask, until: LATER })),
});
const resize = (replicas) => ({
  holds: [{ id: 'r', ask: { resize: { min: replicas, max: replicas } }, until: LATER }],
});
const permanent = (replicas) => ({ baseline: { replicas } });
const SLEEP = { atMost: 0 };

test.each(Object.entries(SAMPLES).filter(([, { statuses }]) => statuses))(
  'a %s is Ready, and asleep, only once its status says so',
  (kind, { statuses: [ready, asleep], slept }) => {
    const isStopped = ({ pods }) => pods.observed && pods.total === 0;
    // Right after a wake a DaemonSet has 0 of 0 pods, and only the generation tells.
    const woken = { metadata: { generation: 2 }, status: asleep };
    expect({
      ready: [isReady({ workload: read(kind, { status: ready }) }), isReady({ workload: read(kind, woken) })],
      asleep: [asleep, ready].map((status) => isStopped(read(kind, { ...slept, status }))),
    }).toEqual({ ready: [true, false], asleep: [true, false] });
  },
);

const DELETES = { spec: { persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' } } };
const KUEUE = { metadata: { labels: { 'kueue.x-k8s.io/queue-name': 'q' } } };

test.each([
  ['Cluster', {}, windows({ atMost: '50%' }), 'volume-loss', '2'],
  ['Cluster', {}, windows({ atLeast: 5 }), 'volume-loss', '5'],
  ['Cluster', {}, resize(1), 'volume-loss', '1'],
  ['Cluster', {}, permanent(2), 'volume-loss', '2'],
  ['RabbitmqCluster', {}, windows({ atLeast: 5 }), 'irreversible', '5'],
  ['RabbitmqCluster', {}, windows({ atLeast: 1 }, SLEEP), 'irreversible', '1'],
  ['ScaledJob', {}, windows({ atLeast: 2 }), 'irreversible', '2 to 5'],
  ['VirtualMachine', { spec: { runStrategy: 'Manual' } }, windows(SLEEP), 'irreversible', 'asleep'],
  ['Prometheus', DELETES, windows(SLEEP), 'volume-loss', '0'],
  ['Job', KUEUE, resize(0), 'owned', 'asleep'],
])('a named %s with %j skips %j, unless it allows %s', (kind, change, claim, risk, size) => {
  const object = read(kind, change);
  const [skipped] = pass([object], claim, { kinds: [kind], name: 'web' });
  expect(skipped).toMatchObject({ outcome: 'skipped', note: expect.stringContaining(`allow: [${risk}]`) });
  expect(skipped.after).toEqual(skipped.before);
  expect(describeSizes(pass([object], claim, { allow: [risk] })[0].after)).toBe(size);
});

test.each([
  ['Cluster', {}, windows(SLEEP, { atMost: '50%' }), { replicas: 3, asleep: true }],
  ['Cluster', {}, permanent(5), { replicas: 5, asleep: false }],
  ['Cluster', {}, permanent(0), { replicas: 3, asleep: true }],
  ['PerconaXtraDBCluster', {}, windows({ atLeast: '2x' }), { replicas: 3, asleep: false }],
  ['PerconaXtraDBCluster', {}, windows({ atLeast: 5 }), { replicas: 5, asleep: false }],
  ['PerconaXtraDBCluster', {}, resize(0), { replicas: 3, asleep: true }],
  ['RabbitmqCluster', {}, windows(SLEEP), { replicas: 0 }],
  ['ScaledJob', { spec: { rollout: { strategy: 'gradual' } } }, windows({ max: 9 }), { max: 9, asleep: false }],
  ['AutoscalingRunnerSet', {}, windows({ atMost: 1 }), { min: 1, max: 1 }],
  ['AutoscalingRunnerSet', { spec: { minRunners: 0, maxRunners: 0 } }, windows({ awake: true }), { min: 0, max: 0 }],
  ['PodDisruptionBudget', {}, windows({ atMost: 1 }), { asleep: true }],
  ['PodDisruptionBudget', {}, windows({ atMost: '50%' }), { asleep: true }],
  ['PodDisruptionBudget', {}, windows({ atMost: 1 }, { awake: true }), { asleep: false }],
  ['PodDisruptionBudget', {}, windows({ atLeast: 5 }), { asleep: false }],
  ['DaemonSet', {}, windows({ atMost: 1 }), { asleep: false }],
  ['DaemonSet', {}, windows(SLEEP, { atLeast: 1 }), { asleep: false }],
])('with no opt-in, a %s with %j under %j becomes %j', (kind, change, claim, after) => {
  expect(pass([read(kind, change)], claim)[0].after).toEqual(after);
});

test("a floor that is skipped still keeps another owner's sleep off, and one that was allowed ends", () => {
  const model = modelOf(read('RabbitmqCluster'));
  model.hold('floor', { atLeast: 5 });
  expect(sizeOf(model.hold('night', SLEEP).values)).toBe('3');
  expect(sizeOf(model.release('floor').values)).toBe('0');
  expect(sizeOf(model.hold('floor', { atLeast: 5 }, { allow: ['irreversible'] }).values)).toBe('5');
  model.release('night');
  expect([sizeOf(model.release('floor').values), model.ledger]).toEqual(['3', undefined]);
});

test('keeping a resize to zero leaves a database asleep at its size', () => {
  const model = modelOf(read('Cluster'));
  model.hold('stop', { resize: { min: 0, max: 0 } });
  expect(model.edit({ owner: owner('stop'), holds: [], keep: true }).values).toEqual({ replicas: 3, asleep: 1 });
});

test('"*" passes over finished Jobs, and what a controller or a selected object owns', () => {
  const finished = read('Job', { status: { conditions: [{ type: 'Complete', status: 'True' }] } });
  const made = (name, more) => ({ ...read('Deployment'), name, uid: name, ...more });
  const objects = [
    finished,
    read('KafkaBridge'),
    made('controlled', { controller: 'Pooler/a' }),
    made('bridge', { owner: 'KafkaBridge/web' }),
    made('grouped', { owner: 'Application/shop' }),
  ];
  const names = (rule) => pass(objects, windows(SLEEP), rule).map(({ name }) => name);
  expect([names({}), names({ allow: ['owned'] })]).toEqual([
    ['web', 'grouped'],
    ['web', 'controlled', 'bridge', 'grouped'],
  ]);
  expect(pass([finished], resize(0), { kinds: ['Job'], name: 'web' })).toMatchObject([{ note: 'it has finished' }]);
});

test('a test that fails is reported with its object, and a rule whose test fails applies', () => {
  const entry = { ...BUILT_IN_KINDS.Kibana, ready: 'status.helth == "green"' };
  expect(pass([read('Kibana', {}, { entry })], windows())).toMatchObject([
    { outcome: 'unchanged', note: `its kind's test "ready" fails: No such key: helth` },
  ]);
  const unsafe = [{ when: 'spec.volatile', reason: 'it forgets' }];
  expect(pass([read('Kibana', {}, { entry: { ...entry, unsafe } })], windows(SLEEP))).toMatchObject([
    { outcome: 'skipped', note: expect.stringContaining('No such key: volatile') },
  ]);
});

function heldAsleep(kind, change = {}) {
  const model = modelOf(read(kind, change));
  model.hold('night', SLEEP);
  return { labels: model.object.labels, ledgerText: model.object.ledgerText };
}

test.each([
  ['DaemonSet', -4],
  ['Prometheus', -2],
  ['Cluster', -3],
  ['RayCluster', -3],
  ['VirtualMachine', -1],
  ['MachineDeployment', 0],
])('a sleeping %s adds %i pods', (kind, pods) => {
  const { statuses, slept } = SAMPLES[kind];
  const object = read(kind, { ...slept, status: statuses[1] }, { marks: heldAsleep(kind, { status: statuses[0] }) });
  expect(summarise([{ info: inspectGroup('c', { workload: object }, object, NOW) }]).added.pods).toBe(pods);
});

test('a held object is read by the fields of its ledger, not by an entry that was edited since', () => {
  const marks = heldAsleep('VirtualMachine');
  const entry = { kind: 'virtualmachines.kubevirt.io', size: { path: '/spec/count', default: 1 } };
  expect(read('VirtualMachine', SAMPLES.VirtualMachine.slept, { entry, marks })).toMatchObject({
    values: { asleep: 1 },
    isOutdated: true,
    record: { own: { '/spec/runStrategy': { value: 'RerunOnFailure' } } },
  });
});

test('a zero that an operator drops is still a zero, but a field that was never there is missing', () => {
  const marks = heldAsleep('postgresql');
  const dropped = { spec: { numberOfInstances: null } };
  expect(read('postgresql', dropped, { marks }).values).toEqual({ replicas: 0 });
  const sizeless = { spec: { pxc: null } };
  expect(read('PerconaXtraDBCluster', sizeless, { marks: heldAsleep('PerconaXtraDBCluster', sizeless) })).toMatchObject(
    {
      lacks: { replicas: '/spec/pxc/size' },
    },
  );
});

test('a second target can give the opt-in that the first lacks', () => {
  const objects = [read('Cluster')];
  const candidates = [{ kinds: ['*'] }, { kinds: ['Cluster'], allow: ['volume-loss'] }].map((rule) => ({
    rule,
    objects,
  }));
  const selection = select({ candidates, namespaces: new Map() }, groupsOf(objects), settingsSchema.parse({}));
  expect([...selection.values()]).toMatchObject([{ allow: ['volume-loss'] }]);
});

test('a ledger that names a field which no entry may write is refused', () => {
  const object = read('Cluster');
  const record = { own: {}, fields: { size: { path: '/metadata/labels/kubetide.dev~1held' } } };
  const { label, annotation } = formatLedger({ ...object, record }, { baseline: {}, written: {}, holds: [] });
  const marks = { labels: { 'kubetide.dev/held': label }, ledgerText: annotation };
  expect(read('Cluster', {}, { marks }).defect).toBe('its ledger names fields that cannot be written');
});

test('no built-in kind shares its stamp with a kind that an operator copies its labels to', () => {
  const copies = ['Deployment', 'StatefulSet', 'ReplicaSet', 'Job', 'PodDisruptionBudget', 'Service', 'Pooler'];
  const clashes = Object.keys(BUILT_IN_KINDS).filter((kind) =>
    copies.some((copy) => copy !== kind && shortHash(copy, 2) === shortHash(kind, 2)),
  );
  expect(clashes).toEqual([]);
});
