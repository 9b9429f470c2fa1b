// A waker's memory with many sleeping Services and held connections. The work is in support/waker-memory.ts.
import { runInOwnNetwork } from '../test/support/waker/own-network.ts';
import type { Benchmark } from './harness.ts';

export default (async (report) => {
  for (const line of await runInOwnNetwork(new URL('support/waker-memory.ts', import.meta.url)))
    report(JSON.parse(line));
}) satisfies Benchmark;
