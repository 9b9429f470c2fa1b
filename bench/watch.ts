// With 200 policies holding: how soon drift is repaired, and what the death of their worker delays.
import { setTimeout as delay } from 'node:timers/promises';
import pLimit from 'p-limit';
import { inSeconds, open, policy, readersOf } from '../test/support/holds.ts';
import { deployment } from '../test/support/manifests.ts';
import { startWorker } from '../test/support/worker.ts';
import { type Benchmark, median, seconds, timed, withRig } from './harness.ts';
import { BARE, Fleet } from './support/fleet.ts';

const POLICIES = 200;
const SAMPLES = 9;
const FLOOR = 3;
/** The pass for an edge this far off is scheduled three seconds ahead of it. */
const LEAD = 24_000;

const benchmark: Benchmark = (report) =>
  withRig(BARE, async (rig) => {
    const { admin } = rig.cluster;
    const { replicas, scale } = readersOf(admin);
    const fleet = await new Fleet(rig, 'fleet', 5 * POLICIES).create();
    const { namespace } = fleet;
    const held = fleet.reaches(FLOOR);
    await pLimit(8).map(Array.from({ length: POLICIES }), (_, team) =>
      rig.client.policies.apply(
        policy(`team-${team}`, [{ namespace, selector: `team=${team}` }], [open('rush', { atLeast: FLOOR })]),
      ),
    );
    await held;
    await fleet.quiet();

    const workload = (name: string, team: number) =>
      deployment({ namespace, name, replicas: 1, labels: { team: String(team) } });
    const until = async (object: ReturnType<typeof workload>, size: number, interval = 20) => {
      while ((await replicas(object)()) !== size) await delay(interval);
    };
    const drift = (team: number) => {
      const object = workload(`app-${5 * team}`, team);
      return timed(() => scale(object, 1).then(() => until(object, FLOOR)));
    };
    const newcomer = (team: number) => {
      const object = workload(`new-${team}`, team);
      return timed(() => admin.create(object).then(() => until(object, FLOOR)));
    };

    const late = workload('late', POLICIES);
    await admin.create(late);
    const edge = Date.now() + LEAD;
    const night = { name: 'night', from: new Date(edge).toISOString(), until: inSeconds(3600), atMost: 0 };
    await rig.client.policies.apply(policy('late', [{ namespace, kind: 'Deployment', name: 'late' }], [night]));

    for (const [measure, sample, first] of [
      ['drift repaired', drift, 0],
      ['a new workload held', newcomer, SAMPLES],
    ] as const) {
      const times: number[] = [];
      while (times.length < SAMPLES) times.push(await delay(300).then(() => sample(first + times.length)));
      report(seconds(measure, median(times), 1, `the slowest of ${SAMPLES} took ${Math.max(...times).toFixed(0)} ms`));
    }

    // The worst case: the only worker dies holding the edge's pass, and its successor starts with empty caches.
    if (Date.now() > edge - 500)
      throw new Error('the benchmark was not ready before the edge: the machine is too busy');
    await delay(edge - 500 - Date.now());
    await rig.worker.kill();
    const successor = await startWorker(rig.env, { wait: false });
    const everyTenth = Array.from({ length: POLICIES / 10 }, (_, index) => 10 * index + 9);
    const [lateness, ...repairs] = await Promise.all([
      until(late, 0, 100).then(() => Date.now() - edge),
      ...everyTenth.map((team) => {
        const object = workload(`app-${5 * team}`, team);
        return timed(() => scale(object, 1).then(() => until(object, FLOOR, 1000)));
      }),
    ]).finally(successor.kill);
    report(seconds('a worker is killed: its edge is late by', lateness, 15, 'killed half a second before the edge'));
    report(seconds('a worker is killed: its watches are back in', Math.max(...repairs), 60, 'the last of 20 repairs'));
  });

export default benchmark;
