// 1,000 Deployments at one edge, against raw patches.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { type Benchmark, medians, ratio, ROUNDS, timed, withRig } from './harness.ts';
import { BARE, Fleet, SIZE } from './support/fleet.ts';

const COUNT = 1000;

const benchmark: Benchmark = (report) =>
  withRig(BARE, async (rig) => {
    const fleet = await new Fleet(rig, 'fleet', COUNT).create();
    const edges = (selectors: Array<string | undefined>, lead: number) => ({
      raw: async () => ((await fleet.raw(0)) + (await fleet.raw(SIZE))) / 2,
      sleep: () => fleet.atEdge('sleep', selectors, lead),
      wake: async () => fleet.quiet().then(() => fleet.atEdge('wake', selectors, lead * 2)),
    });

    const one = await medians(ROUNDS, edges([undefined], 4000));
    report(ratio('1,000 Deployments, edge to the last new size', one.sleep, one.raw, 1.3));
    report(ratio('the same, back to the original size', one.wake, one.raw, 1.3));
    await rig.client.policies.delete('fleet-0');

    const guarded = async () => ((await fleet.rawGuarded(SIZE, 0)) + (await fleet.rawGuarded(0, SIZE))) / 2;
    report(
      ratio('for comparison: raw guarded patches with a ledger', (await medians(1, { guarded })).guarded, one.raw),
    );
    report(ratio('for comparison: a serial read-then-write loop', await fleet.serial(0), one.raw));
    await fleet.raw(SIZE);
    const scale = ['scale', 'deploy', '-n', 'fleet', '-l', 'team in (0,1,2,3,4,5,6,7,8,9)', `--replicas=${SIZE}`];
    const fifty = await timed(() =>
      promisify(execFile)(rig.kubectl, scale, { env: { ...rig.env, HOME: '/nonexistent' } }),
    );
    report(ratio('for comparison: kubectl scale, from 50 objects', (fifty * COUNT) / 50, one.raw));
  });

export default benchmark;
