// How soon a wake is placed and answered, and whether hand-backs lose requests. The work is in support/waker-speed.ts.
import { runInOwnNetwork } from '../test/support/waker/own-network.ts';
import type { Benchmark } from './harness.ts';

export default (async (report) => {
  for (const line of await runInOwnNetwork(new URL('support/waker-speed.ts', import.meta.url)))
    report(JSON.parse(line));
}) satisfies Benchmark;
