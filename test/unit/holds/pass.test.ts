// Planning a whole pass: selection, order, and what is left alone when something cannot be read.
import { describe, expect, test } from 'vitest';
import { interleaveByNamespace } from '../../../src/domain/holds/batch.ts';
import { MAX_SELECTION, planPass, isWaiting } from '../../../src/domain/holds/pass.ts';
import { addedPerWeek } from '../../../src/domain/inspect/savings.ts';
import { isAbandoned } from '../../../src/domain/holds/sweep.ts';
import { describeWait } from '../../../src/domain/holds/results.ts';
import { ROLLOUT_NOTE } from '../../../src/domain/holds/wanted.ts';
import { settingsSchema } from '../../../src/domain/settings.ts';
import { LATER, Model, NOW, objectOf, owner, SHAPES } from './model.ts';

const ALL = { kinds: ['Deployment'] };
const SLEEP = { id: 'nights', ask: { atMost: 0 }, until: LATER };
const POLICY = { orderTimeout: 60_000, maxWake: 600_000, timeZone: 'UTC' };

const workload = (name, more = {}) => objectOf('workload', { replicas: 2 }, { name, uid: name, ...more });

function sleeper(name, more = {}) {
  const model = new Model('workload', { replicas: 2 }, workload(name, more));
  model.edit({ owner: owner('policy/p'), holds: [SLEEP] });
  return model.object;
}

function plan(
  objects,
  { targets = [ALL], holds = [SLEEP], gaps = [], settings = {}, now = NOW, waits = {}, mode = 'place' } = {},
) {
  const snapshot = { objects, candidates: targets.map((rule) => ({ rule, objects })), namespaces: new Map(), gaps };
  const claim = { type: 'policy', owner: 'policy/p', mode, targets, holds, policy: POLICY };
  const pass = planPass(snapshot, claim, { install: 'default', limits: settingsSchema.parse(settings), now, waits });
  const sizes = Object.fromEntries(
    pass.tasks.map((task) => [task.subject.name, isWaiting(task) ? 'waits' : task.plan?.after.replicas]),
  );
  return { ...pass, claim, sizes };
}

test.each([
  [{ namespace: 'kube-system' }, 'system-namespaces', 'kube-system is a system namespace'],
  [{ namespace: 'temporal' }, 'system-namespaces', 'temporal is a system namespace'],
  [{ controller: 'Kafka/main' }, 'owned', 'Kafka/main controls it'],
  [{ deletesVolumes: true }, 'volume-loss', 'would delete volumes'],
])('a selector skips %j unless it allows %s, or the object is named', (traits, optIn, why) => {
  const object = workload('a', traits);
  expect(plan([object]).tasks).toMatchObject([
    { skipped: expect.stringContaining(why), plan: { after: { replicas: 2 } } },
  ]);
  expect(plan([object], { targets: [{ ...ALL, allow: [optIn] }] }).sizes).toEqual({ a: 0 });
  expect(plan([object], { targets: [{ ...ALL, namespace: object.namespace, name: 'a' }] }).sizes).toEqual({ a: 0 });
});

test.each([{ protectedNamespaces: 'sh*' }, { allowedNamespaces: 'dev-*' }])(
  '%j has no opt-in, and refuses no release',
  (settings) => {
    const targets = [{ ...ALL, allow: ['system-namespaces'] }];
    expect(plan([workload('a'), sleeper('b')], { targets, settings }).sizes).toEqual({ a: 2, b: 2 });
  },
);

test('what leaves the selection is released, unless a target that might select it could not be read', () => {
  const targets = [{ ...ALL, selector: 'tier=web' }];
  const gaps = [{ scope: ALL, failure: { type: 'Unavailable', message: 'down' }, retryable: true }];
  expect(plan([sleeper('a')], { targets }).sizes).toEqual({ a: 2 });
  expect(plan([sleeper('a')], { targets, gaps }).sizes).toEqual({ a: 0 });
});

test('a paused policy does not hold an HPA again that restore has released before its workload', () => {
  const scales = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'a' };
  const objects = [objectOf('hpa', { min: 1, max: 5 }, { name: 'a', uid: 'hpa', scales }), sleeper('a', scales)];
  const holdsOnHpa = (mode) => plan(objects, { mode }).tasks[0].plan.members[0].ledger?.holds.length ?? 0;
  expect(plan(objects).tasks[0].plan.members).toHaveLength(2);
  expect([holdsOnHpa('place'), holdsOnHpa('maintain')]).toEqual([1, 0]);
  expect(plan(objects, { mode: 'maintain', now: LATER }).sizes).toEqual({ a: 2 });
});

test('no hold is added past its until, or beyond the longest hold', () => {
  expect(plan([workload('a')], { now: LATER }).sizes).toEqual({ a: 2 });
  expect(plan([workload('a')], { settings: { maxHold: '10m' } }).tasks[0].refusal.type).toBe('LimitExceeded');
});

test.each([
  [{ maxHold: '10m' }, ['long']],
  [{ maxHoldsPerObject: 1 }, ['one', 'two']],
])('a window that %j refuses does not keep the one before it from ending', (settings, ids) => {
  const holds = ids.map((id) => ({ id, ask: { atLeast: 5 }, until: LATER + 3_600_000 }));
  const { tasks, sizes } = plan([sleeper('a')], { holds, settings, now: LATER });
  expect([sizes, tasks[0].refusal.type]).toEqual([{ a: 2 }, 'LimitExceeded']);
});

test.each([
  ['hpa', 0],
  ['Deployment', undefined],
])(
  'a ScaledObject whose HPA is gone during its sleep, and that a rule for %s no longer matches, has the pause %s',
  (kind, paused) => {
    const scales = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    const model = new Model('scaledObject', { max: 8 }, { scales });
    model.edit({ owner: owner('policy/p'), holds: [SLEEP] });
    const { tasks } = plan([model.object], { targets: [{ kinds: [kind], selector: 'app=web' }] });
    expect(tasks[0].plan.after.paused).toBe(paused);
  },
);

test('a selection past the limit places nothing, and still releases what was held', () => {
  const objects = Array.from({ length: MAX_SELECTION }, (_, index) => workload(`w${index}`));
  const { sizes, problems } = plan([...objects, sleeper('held')], {
    now: LATER,
    holds: [{ ...SLEEP, id: 'next', ask: { atLeast: 5 }, until: LATER + 1000 }],
  });
  expect([sizes, problems]).toMatchObject([{ held: 2 }, [{ type: 'LimitExceeded' }]]);
  expect(Object.keys(sizes)).toEqual(['held']);
});

test.each([
  ['2027-01-04T12:05:00Z', 2, NOW + 300_000],
  ['2027-01-09T00:00:00Z', 2, NOW + 600_000],
  ['2027-01-04T11:00:00Z', 0, undefined],
  ['soon', 0, undefined],
])('wake-until %s gives %d replicas', (text, replicas, until) => {
  const [
    {
      plan: { after, members },
    },
  ] = plan([workload('a', { wakeUntil: { text, setAt: NOW } })]).tasks;
  expect([after.replicas, members[0].ledger.holds[1]?.until]).toEqual([replicas, until]);
});

test('a later write by whoever set wake-until does not start maxWake again, but a new value does', () => {
  const annotated = (text, setAt) => [workload('a', { wakeUntil: { text, setAt } })];
  const { waits } = plan(annotated('2027-01-09T00:00Z', NOW));
  const later = { waits, now: NOW + 700_000 };
  const touched = plan(annotated('2027-01-09T00:00Z', NOW + 650_000), later);
  expect([touched.sizes, touched.waits]).toEqual([{ a: 0 }, waits]);
  expect(plan(annotated('2027-01-10T00:00Z', NOW + 650_000), later).sizes).toEqual({ a: 2 });
  expect(plan([workload('a')], later).waits).toEqual({});
});

describe('order', () => {
  const targets = ['db', 'api', 'web'].map((name, order) => ({ ...ALL, selector: `!not-${name}`, name, order }));
  const pods = (ready, total = ready) => ({ pods: { ready, total, observed: true } });

  test('lower orders wake first, and the next waits until they are Ready', () => {
    const wake = (db, options = {}) =>
      plan([db, sleeper('api', pods(0)), sleeper('web', pods(0))], { targets, holds: [], ...options });
    expect(wake(sleeper('db', pods(0))).sizes).toEqual({ db: 2, api: 'waits', web: 'waits' });
    expect(wake(workload('db', pods(1))).sizes).toEqual({ db: 2, api: 'waits', web: 'waits' });
    expect(wake(workload('db', pods(2))).sizes).toEqual({ db: 2, api: 2, web: 'waits' });
    expect(wake(workload('db', { ...pods(0), namespace: 'other' })).sizes).toEqual({ db: 2, api: 2, web: 'waits' });

    const late = wake(workload('db', pods(1)), { waits: wake(workload('db', pods(1))).waits, now: NOW + 60_000 });
    expect(late.sizes).toEqual({ db: 2, api: 2, web: 'waits' });
    expect(late.tasks[1].gate.note).toBe('went ahead: order 0 was not Ready after 1m');
  });

  test('a database stays up for a workload that its rollout keeps awake', () => {
    const rolling = workload('web', { ...pods(2, 3), hasOldPods: true });
    expect(plan([workload('db', pods(2)), rolling], { targets }).sizes).toEqual({ db: 'waits', web: 2 });
  });

  test('sleep runs the other way, and waits until the pods are gone', () => {
    const sleep = (web) => plan([workload('db', pods(2)), workload('api', pods(2)), web], { targets }).sizes;
    expect(sleep(workload('web', pods(2)))).toEqual({ db: 'waits', api: 'waits', web: 0 });
    expect(sleep(sleeper('web', pods(0, 1)))).toEqual({ db: 'waits', api: 'waits', web: 0 });
    expect(sleep(sleeper('web', pods(0)))).toEqual({ db: 'waits', api: 0, web: 0 });
  });
});

test.each([
  ['before its until', 'default', -1, true, false],
  ['while its owner runs', 'default', 5000, false, false],
  ['once both allow it', 'default', 5000, true, true],
  ["in another installation's extra hour", 'other', 3_599_000, true, false],
  ['after that hour', 'other', 3_600_000, false, true],
])('the sweeper and a hold %s', (_, install, late, isGone, expected) => {
  const hold = { ...SLEEP, owner: { install, workflow: 'w' } };
  expect(isAbandoned(hold, { install: 'default', now: LATER + late, gone: new Set(isGone ? ['w'] : []) })).toBe(
    expected,
  );
});

test('savings are pods times hours, per week', () => {
  const HOUR = 3_600_000;
  const profiles = [
    { sizing: { shape: SHAPES.workload, baseline: { replicas: 3 } }, pods: 2, cpu: 1, memory: 10 },
    { sizing: { shape: SHAPES.hpa, baseline: { replicas: 4, min: 2, max: 5 } }, pods: 1, cpu: 2, memory: 0 },
  ];
  const window = (ask) => [{ name: 'w', ask, until: 0 }];
  const changes = [
    { at: 0, open: window({ atMost: 0 }) },
    { at: 100 * HOUR, open: window({ atLeast: 8 }) },
    { at: 110 * HOUR, open: [] },
  ];
  expect(addedPerWeek(profiles, changes, 336 * HOUR)).toEqual({
    pods: (-1000 + 110) / 2,
    cpu: (-1100 + 70) / 2,
    memory: (-3000 + 500) / 2,
  });
});

test('namespaces take turns, each in its own order', () => {
  const tasks = ['a1', 'a2', 'a3', 'b1', 'c1', 'c2'].map((name) => ({ subject: { namespace: name[0]!, name } }));
  expect(interleaveByNamespace(tasks).map(({ subject }) => subject.name)).toEqual(['a1', 'b1', 'c1', 'a2', 'c2', 'a3']);
});

test.each([
  ['until order 1 is Ready', 'it waits until order 1 is Ready'],
  [undefined, 'it waits for its turn'],
  [ROLLOUT_NOTE, ROLLOUT_NOTE],
])('a wait with the note %j reads as a sentence', (note, sentence) => {
  expect(describeWait(note)).toBe(sentence);
});
