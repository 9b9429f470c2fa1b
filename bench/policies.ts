// 200 policies of 5 targets at one edge, against raw patches.
import { type Benchmark, medians, ratio, ROUNDS, withRig } from './harness.ts';
import { BARE, Fleet, SIZE } from './support/fleet.ts';

const benchmark: Benchmark = (report) =>
  withRig(BARE, async (rig) => {
    const fleet = await new Fleet(rig, 'fleet', 1000).create();
    const selectors = Array.from({ length: 200 }, (_, team) => `team=${team}`);
    const { raw } = await medians(ROUNDS, { raw: async () => ((await fleet.raw(0)) + (await fleet.raw(SIZE))) / 2 });
    // Applying the next night ends this one.
    const { sleep } = await medians(ROUNDS, {
      sleep: () => fleet.quiet().then(() => fleet.atEdge('sleep', selectors, 60_000)),
    });
    report(ratio('200 policies of 5 targets, one edge', sleep, raw, 3));
  });

export default benchmark;
