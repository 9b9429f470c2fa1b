import { describe, expect, test } from 'vitest';
import { idsIn } from '../../../src/domain/agents/adopt.ts';
import type { AgentPod, AgentObjects, KudoInstance, PodTemplate } from '../../../src/domain/agents/objects.ts';
import { hashOf, toIds, withHashes } from '../../../src/domain/agents/ids.ts';
import { parametersFor } from '../../../src/domain/agents/kudo.ts';
import { afterReplacing, afterWriting, emptyMemory, replacementTime } from '../../../src/domain/agents/memory.ts';
import { nextPass, restedPace, type PassCause } from '../../../src/domain/agents/pace.ts';
import { hasWork, isFulfilled, planFor, type PlanInput } from '../../../src/domain/agents/plan.ts';
import { reportOf } from '../../../src/domain/agents/report.ts';
import { pageOf } from '../../../src/domain/agents/status.ts';
import { MINUTE, SECOND } from '../../../src/domain/duration.ts';
import { jsonBytes } from '../../../src/domain/payload.ts';

const template: PodTemplate = {
  kind: 'PodTemplate',
  name: 't',
  uid: 't',
  version: '1',
  labels: {},
  annotations: {},
  spec: { containers: [] },
};

const instance = (ids: string[], more: Partial<KudoInstance> = {}): KudoInstance => ({
  kind: 'Instance',
  name: 'main',
  uid: 'main',
  version: '1',
  parameters: parametersFor(withHashes(ids)),
  run: 'first',
  ...more,
});

const pod = (id: string, more: Partial<AgentPod> = {}): AgentPod => ({
  name: `t-${hashOf(id)}`,
  uid: id,
  hash: hashOf(id),
  state: 'running',
  restarts: 0,
  createdAt: 0,
  ...more,
});

const all = (objects: Partial<AgentObjects>): AgentObjects => ({ instances: [], templates: [], pods: [], ...objects });

const inputOf = (ids: readonly string[], objects: Partial<AgentObjects>, more: Partial<PlanInput> = {}): PlanInput => ({
  namespace: 'shop',
  agent: 'tenant',
  wanted: withHashes(ids),
  objects: all(objects),
  memory: emptyMemory(),
  cap: 10_000,
  now: 0,
  ...more,
});

describe('a plan', () => {
  test.each<[string, string[], Partial<AgentObjects>, string | undefined]>([
    ['no back end', ['a'], { pods: [pod('b')] }, 'NotFound'],
    ['no back end for pods that should go', [], { pods: [pod('b')] }, 'NotFound'],
    ['no back end and nothing to run', [], {}, undefined],
    ['two templates', ['a'], { templates: [template, template], pods: [pod('b')] }, 'Ambiguous'],
    ['an Instance beside a template', ['a'], { templates: [template], instances: [instance(['a'])] }, undefined],
    ['an Instance without the parameters, at zero', [], { instances: [instance([], { parameters: {} })] }, undefined],
    [
      'an unwanted pod on its way out',
      [],
      { templates: [template], pods: [pod('b', { state: 'terminating' })] },
      undefined,
    ],
  ])('has no work with %s', (_, ids, objects, obstacle) => {
    const plan = planFor(inputOf(ids, objects));
    expect([hasWork(plan), plan.obstacle?.type, isFulfilled(plan)]).toEqual([false, obstacle, obstacle === undefined]);
  });

  test("does not grow past the worker's cap, whatever the workflow asks", () => {
    const planWith = (...ids: string[]) => planFor(inputOf(['a', 'b'], { instances: [instance(ids)] }, { cap: 1 }));
    expect(planWith('a')).toMatchObject({ writes: [], obstacle: { type: 'LimitExceeded' } });
    expect(planWith('a', 'b', 'c').writes).toHaveLength(1);
  });

  test('keeps the healthier of two pods for one id', () => {
    const [older, healthy] = [pod('a', { state: 'crashLoop' }), pod('a', { name: 'twin', createdAt: 5 })];
    expect(planFor(inputOf(['a'], { templates: [template], pods: [older, healthy] })).deletions).toEqual([older]);
  });

  test.each([
    ['COMPLETE', 1],
    ['IN_PROGRESS', 0],
    ['ERROR', 0],
    ['FATAL_ERROR', 0],
  ])("with a lost pod and KUDO's plan %s asks for %i reruns", (status, count) => {
    const instances = [instance(['a'], { plan: { name: 'deploy', status } })];
    expect(planFor(inputOf(['a'], { instances, pods: [pod('a', { instance: 'another' })] })).writes).toHaveLength(
      count,
    );
  });

  test('asks once for each run of a plan that makes no pod, and five times in all', () => {
    let memory = emptyMemory();
    const asked = [1, 1, 2, 3, 4, 5, 6, 7].filter((run) => {
      const one = instance(['a'], { plan: { name: 'deploy', status: 'COMPLETE' }, run: `${run}` });
      const plan = planFor(inputOf(['a'], { instances: [one] }, { memory }));
      memory = hasWork(plan) ? afterWriting(plan.memory, one, true) : plan.memory;
      return hasWork(plan);
    });
    expect(asked).toEqual([1, 2, 3, 4, 5]);
  });

  test('replaces an ended pod ever later, until one has lasted', () => {
    const failed = pod('a', { state: 'failed', endedAt: 0 });
    const planAt = (now: number) => planFor(inputOf(['a'], { templates: [template], pods: [failed] }, { now }));
    expect(planAt(999)).toMatchObject({ replacements: [], dueAt: SECOND });
    expect(planAt(1000)).toMatchObject({ replacements: [failed], dueAt: Infinity });

    let memory = emptyMemory();
    const waits = Array.from({ length: 10 }, () =>
      replacementTime((memory = afterReplacing(memory, [failed])), failed),
    );
    expect(waits.map((wait) => wait / SECOND)).toEqual([2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
    expect(replacementTime(memory, { ...failed, endedAt: 10 * MINUTE })).toBe(10 * MINUTE + SECOND);
    expect(planFor(inputOf([], { templates: [template] }, { memory })).memory).toEqual(emptyMemory());
  });
});

describe('a report', () => {
  const seen = (ids: readonly string[], objects: Partial<AgentObjects>, more?: Partial<PlanInput>) => {
    const one = inputOf(ids, objects, more);
    return { ids, report: reportOf(one, planFor(one)) };
  };

  test('gives each id the least healthy of its pods', () => {
    const ids = ['a', 'b'];
    const instances = [instance(ids), instance(ids, { name: 'second' })];
    const pods = [
      pod('a', { instance: 'main' }),
      pod('a', { instance: 'second', state: 'starting' }),
      pod('b', { instance: 'main' }),
    ];
    const { instances: listed } = pageOf([...ids, 'new'], seen(ids, { instances, pods }), undefined);
    expect(listed.map(({ state }) => state)).toEqual(['starting', 'missing', 'unknown']);
  });

  test('stays small when every pod of the largest set is different and failing', () => {
    const ids = toIds(Array.from({ length: 10_000 }, (_, index) => `${index}`));
    const pods = ids.map((id) => pod(id, { name: id.padEnd(253, 'x'), state: 'failed', endedAt: 0 }));
    const all = seen(ids, { templates: [template], pods }, { memory: afterReplacing(emptyMemory(), pods) });
    expect(jsonBytes(all.report)).toBeLessThan(400_000);
    const first = pageOf(ids, all, undefined);
    expect(pageOf(ids, all, { after: first.next, limit: 1 }).instances).toMatchObject([
      { id: ids[first.instances.length], state: 'failed' },
    ]);
  });
});

describe('taking over a set', () => {
  test('reads the parameters, or else the pods', () => {
    expect(idsIn(all({ instances: [instance(['b']), instance(['a', 'b'])] }))).toEqual(['a', 'b']);
    expect(idsIn(all({ pods: [pod('a', { id: 'a' }), pod('b', { state: 'terminating' })] }))).toEqual(['a']);
  });

  test.each([
    { instances: [instance([], { parameters: { instances: '["singleton"]' } })] },
    { instances: [instance([], { parameters: { origInstances: '["a' } })] },
    { pods: [pod('a')] },
  ])('refuses to guess', (objects) => expect(() => idsIn(all(objects))).toThrow(/give the whole set/));
});

describe('the pace', () => {
  const passes = (cause: PassCause, every: number, count: number) => {
    let [pace, made] = [restedPace(), 0];
    for (let now = MINUTE; now < MINUTE + every * count; now += every) {
      if (now <= pace.lastPass) continue;
      const next = nextPass(pace, cause, now);
      [pace, made] = [{ ...next.pace, lastPass: Math.max(now, next.at) }, made + 1];
    }
    return made;
  };

  test('collapses a burst, and slows a fight', () => {
    expect(passes('change', 20, 1000)).toBeLessThan(20);
    expect(passes('drift', 500, 1200)).toBeLessThan(75);
  });

  test('does not delay a lone change', () => {
    expect(nextPass({ lastPass: 0, streaks: { change: 9, drift: 9 } }, 'change', 1000).at).toBe(1000);
  });
});
