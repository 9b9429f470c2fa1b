// A rise is followed as the watch does it, with made-up sightings.
import { expect, test } from 'vitest';
import { diagnose, forTenant } from '../../../src/domain/readiness/causes.ts';
import { readyTowards } from '../../../src/domain/readiness/goals.ts';
import { newsIn, NOTHING_KNOWN, type ReadinessState } from '../../../src/domain/readiness/state.ts';
import { beginRises, comingRises, followRises, forWorkflow, lateOf } from '../../../src/domain/readiness/track.ts';

const SECOND = 1000;
const EDGE = Date.parse('2027-01-04T08:00:00Z');

/** A floor of 4 from the edge on, for an hour. With `lead: auto`, the first lead is 135 seconds. */
function follow(lead?: string) {
  const window = { name: 'rush', during: 'Mon-Fri 08:00-09:00', atLeast: 4, lead };
  const timing = {
    spec: { timeZone: 'UTC', windows: [window] },
    since: 0,
    maxLead: 1800 * SECOND,
    grace: 300 * SECOND,
  };
  const startUps = lead === 'auto' ? [{ window: 'rush', namespace: 'shop', times: [100 * SECOND] }] : [];
  const run = {
    state: { ...NOTHING_KNOWN, startUps } as ReadinessState,
    lateness: [] as number[],
    /** Looks so many seconds after the edge, and returns the late ones. */
    look(seconds: number, ready: Record<string, number>, cause = 'starting') {
      const now = EDGE + seconds * SECOND;
      const { state: begun } = beginRises(run.state, comingRises(run.state, timing, now), ['shop'], timing, now);
      const sightings = Object.entries(ready).map(([name, count]) => ({
        namespace: 'shop',
        kind: 'Deployment',
        name,
        ready: count,
        goal: 4,
      }));
      const { state, overdue, lateness } = followRises(begun, () => sightings, now);
      run.state = forWorkflow({ ...state, late: lateOf(overdue, () => ({ cause }), run.state.late, now) });
      run.lateness.push(...lateness.map((time) => time / SECOND));
      return run.state.late.map(({ name, cause }) => `${name} ${cause}`);
    },
    times: () => run.state.startUps[0]!.times.map((time) => time / SECOND),
  };
  return run;
}

test('a rise that is on time is measured until its last target is Ready, and counts from the edge on', () => {
  const run = follow('auto');
  run.look(-136, { db: 1, web: 1 });
  expect(run.state.rising).toEqual([]);
  run.look(-135, { db: 1, web: 1 });
  run.look(-100, { db: 4, web: 1 });
  run.look(-60, { db: 4, web: 4 });
  run.look(-30, { db: 4, web: 3 });
  run.look(-20, { db: 4, web: 4 });
  expect(run.times()).toEqual([100]);
  expect(run.look(0, { db: 4, web: 4 })).toEqual([]);
  expect([run.times(), run.lateness, run.state.rising]).toEqual([[75], [0], []]);
});

test('what is short at the edge is late until it is Ready, and what breaks afterwards is not', () => {
  const run = follow('auto');
  run.look(-135, { db: 1, web: 1 });
  run.look(-100, { db: 4, web: 1 });
  expect(run.look(0, { db: 4, web: 2 })).toEqual(['web starting']);
  expect(run.look(10, { db: 0, web: 2 })).toEqual(['web starting']);
  expect(run.look(60, { db: 0, web: 4 })).toEqual([]);
  expect([run.times(), run.lateness]).toEqual([[195], [60]]);
});

test('the time until a quota is mended is no start-up time', () => {
  const run = follow('auto');
  run.look(-135, { db: 1, web: 1 });
  run.look(-100, { db: 4, web: 1 });
  run.look(0, { db: 4, web: 2 }, 'quota');
  run.look(1800, { db: 4, web: 4 });
  expect([run.times(), run.lateness]).toEqual([[35], [1800]]);
});

test('with no lead, pods have their time, unless waiting cannot help', () => {
  const [patient, stuck] = [follow(), follow()];
  expect(patient.look(3, { web: 1 }, 'unschedulable')).toEqual([]);
  expect(patient.look(300, { web: 1 }, 'unschedulable')).toEqual(['web unschedulable']);
  expect(stuck.look(3, { web: 1 }, 'image')).toEqual(['web image']);
  expect(stuck.look(3600, { web: 1 })).toEqual([]);
  expect(stuck.lateness).toEqual([3600]);
});

test('a crash loop is news once, however often its pods come and go', () => {
  const run = follow('5m');
  run.look(0, { web: 3 }, 'crashLoop');
  const news = newsIn(run.state);
  run.look(10, { web: 2 }, 'starting');
  expect(newsIn(run.state)).toBe(news);
  run.look(20, { web: 3 }, 'crashLoop');
  expect(newsIn(run.state)).toBe(news);
});

test('a rise of thousands of targets stays small enough for a workflow, and is still judged', () => {
  const run = follow();
  const fleet = Object.fromEntries(Array.from({ length: 10_000 }, (_, index) => [`workload-${index}`, 0]));
  run.look(3, fleet);
  expect(run.look(300, fleet)).toHaveLength(500);
  expect(JSON.stringify(run.state).length).toBeLessThan(200_000);
});

test('a watch that begins after the edge still finds what is late', () => {
  expect(follow('5m').look(600, { web: 1 })).toEqual(['web starting']);
});

const pod = (cause?: string) => ({ labels: {}, trouble: cause && { cause } });
test.each([
  [{ pods: [pod(), pod('starting'), pod('crashLoop')], wanted: 3 }, { cause: 'crashLoop' }],
  [
    { pods: [pod()], wanted: 3 },
    { cause: 'starting', detail: 'not all are created' },
  ],
  [
    { pods: [], wanted: 1, failure: 'pods "web-x" is forbidden: exceeded quota: q' },
    { cause: 'quota', detail: 'exceeded quota: q' },
  ],
  [
    { pods: [], wanted: 1, failure: 'violates PodSecurity' },
    { cause: 'refused', detail: 'violates PodSecurity' },
  ],
  [{ pods: [pod('starting')], wanted: 1, failure: 'exceeded quota, a while ago' }, { cause: 'starting' }],
])('the cause of %j', (evidence, diagnosis) => expect(diagnose(evidence)).toEqual(diagnosis));

test('a tenant is told nothing of the nodes', () => {
  expect(forTenant({ cause: 'unschedulable', detail: '0/40 nodes are available' })).toEqual({ cause: 'unschedulable' });
});

test("a kind's own test decides whether it is Ready, whatever it counts", () => {
  expect([readyTowards(3, { ready: 3 }), readyTowards(3, { ready: 3, unmet: 'ready' })]).toEqual([3, 2]);
});
