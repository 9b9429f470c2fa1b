import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Model } from '../chaos/model/model.ts';
import { type Stage, startStage } from '../chaos/stage.ts';
import { Suite, violationsOf } from '../chaos/suite.ts';
import type { Version } from '../chaos/witness.ts';

describe('on servers of its own', () => {
  let stage: Stage;
  let suite: Suite;

  beforeAll(async () => {
    stage = await startStage();
    suite = new Suite(stage, { seed: 1, workloads: 30 });
  });

  afterAll(async () => {
    suite?.stop();
    await stage?.stop();
  });

  test('a restore that is broken on purpose is caught', async () => {
    const { stranded } = await suite.round({ storm: 0, patience: 1000, sabotage: true });

    const problems = stranded.map(({ problem }) => problem);
    expect(problems).toContainEqual(expect.stringMatching(/has replicas 0, not [1-9]/));
    expect(problems).toContainEqual(expect.stringMatching(/is still asleep/));
  });

  test('a round of faults strands nothing', { timeout: 240_000 }, async () => {
    const result = await suite.round({ storm: 18_000, patience: 90_000 });

    const violations = violationsOf(result);
    const story = result.journal.filter((line) => violations.some(({ name }) => line.includes(name)));
    expect(violations, story.join('\n')).toEqual([]);
    expect(result.faults).toBeGreaterThan(0);
    expect(result.zeros.seen).toBeGreaterThan(0);
  });
});

describe('the model', () => {
  const version = (replicas: number, rest = {}): Version => ({
    key: 'web',
    uid: '1',
    resourceVersion: '1',
    size: { replicas },
    traces: [],
    ...rest,
  });

  /** One workload of 4 replicas, and a policy that asks this from second 10 to second 20. */
  function modelOf(ask) {
    const latest = new Map([['web', version(4)]]);
    const model = new Model([{ kind: 'Deployment', namespace: 'shop', name: 'web', team: 'a', image: 1 }], latest);
    const requests = [{ ask, names: ['web'], from: 10_000, until: 20_000 }];
    model.owners.push({ id: 'policy/p', requests, current: requests, isInDoubt: false, sentAt: 0, answeredAt: 0 });
    return { model, latest };
  }

  test.each([
    ['scale', 0, 1, 4],
    ['deploy', 0, 12, 12],
    ['scale', 40, 60, 60],
    ['deploy', 40, 40, 4],
  ] as const)('after a %s from a held %i to %i, allows only %i', (how, held, to, afterwards) => {
    const { model, latest } = modelOf({ atMost: 0 });
    model.wrote(how, version(held, { label: 'held' }), { replicas: to });
    const allowed = [0, 1, 4, 12, 40, 60].filter(
      (size) => latest.set('web', version(size)) && model.stranded().length === 0,
    );
    expect(allowed).toEqual([afterwards]);
  });

  test.each([
    ['on a sleeper', 0, [4, 5]],
    ['on a workload that is awake', 4, [5]],
  ])("knows the size that stays when an HPA's last write was %s", (_, held, sizes) => {
    const { model, latest } = modelOf({ atMost: 0 });
    const [before, after] = [version(held, { label: 'held' }), version(5, { label: 'held' })];
    model.saw(version(4), before, 15_000);
    model.saw(before, after, 15_000);
    model.lostHpa(after, { min: 5, max: 5 });
    const allowed = [0, 4, 5, 6].filter((size) => latest.set('web', version(size)) && model.stranded().length === 0);
    expect(allowed).toEqual(sizes);
  });

  test('finds a trace', () => {
    const { model, latest } = modelOf({ atMost: 0 });
    latest.set('web', version(4, { traces: ['field manager kubetide'] }));
    expect(model.stranded()).toEqual([{ name: 'web', problem: 'web has the field manager kubetide' }]);
  });

  test.each([
    [{ atMost: 0 }, 15_000, 0],
    [{ atMost: 0 }, 9000, 1],
    [{ atMost: 0 }, 26_000, 1],
    [{ atMost: 1 }, 15_000, 1],
  ])('with %j, counts a zero at %i ms as %i unasked', (ask, at, unasked) => {
    const { model } = modelOf(ask);
    model.saw(version(4), version(0), at);
    expect(model.unaskedZeros).toHaveLength(unasked);
  });

  test('finds a wrong held size', () => {
    const { model } = modelOf({ atLeast: '2x' });
    expect(model.heldSizes(15_000).wrong).toEqual([{ name: 'web', problem: 'is held at 4, not 8' }]);
  });
});
