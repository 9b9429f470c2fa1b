// 200 policies of 5 targets at one edge, against raw patches.
import { type Benchmark, mediansOf, ratio, ROUNDS, withRig } from './harness.ts';
import { BARE, Fleet } from './support/fleet.ts';

const benchmark: Benchmark = (report) =>
  withRig(BARE, async (rig) => {
    const fleet = await new Fleet(rig, 'fleet', 1000).create();
    const selectors = Array.from({ length: 200 }, (_, team) => `team=${team}`);
    const { raw, sleep, wake } = await mediansOf(ROUNDS, async () => ({
      raw: await fleet.baseline(),
      // A pass is scheduled at most an eighth of a window ahead, and Temporal needs some seconds for 200.
      ...(await fleet.night(selectors, { lead: 80_000, length: 64_000 })),
    }));
    report(ratio('200 policies of 5 targets, one edge', sleep, raw, 3));
    report(ratio('the same, back to the original size', wake, raw, 3));
  });

export default benchmark;
