// 1,000 Deployments at one edge, against raw patches.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { type Benchmark, mediansOf, ratio, ROUNDS, timed, withRig } from './harness.ts';
import { BARE, Fleet, SIZE } from './support/fleet.ts';

const COUNT = 1000;

const benchmark: Benchmark = (report) =>
  withRig(BARE, async (rig) => {
    const fleet = await new Fleet(rig, 'fleet', COUNT).create();
    const one = await mediansOf(ROUNDS, async () => ({
      raw: await fleet.baseline(),
      ...(await fleet.night([undefined], { lead: 8000, length: 12_000 })),
      guarded: await fleet.rawGuarded(),
    }));
    report(ratio('1,000 Deployments, edge to the last new size', one.sleep, one.raw, 1.3));
    report(ratio('the same, back to the original size', one.wake, one.raw, 1.3));
    report(ratio('for comparison: raw guarded patches with a ledger', one.guarded, one.raw));
    report(ratio('for comparison: a serial read-then-write loop', await fleet.serial(0), one.raw));
    await fleet.raw(SIZE);
    const scale = ['scale', 'deploy', '-n', 'fleet', '-l', 'team in (0,1,2,3,4,5,6,7,8,9)', `--replicas=${SIZE}`];
    const fifty = await timed(() =>
      promisify(execFile)(rig.kubectl, scale, { env: { ...rig.env, HOME: '/nonexistent' } }),
    );
    report(ratio('for comparison: kubectl scale, from 50 objects', (fifty * COUNT) / 50, one.raw));
  });

export default benchmark;
