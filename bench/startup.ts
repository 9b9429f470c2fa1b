// How long quick commands take against a bare Node, and how much memory an idle worker holds.
import { execFile } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { CLI } from '../test/support/worker.ts';
import { type Benchmark, medians, memoryOf, ratio, timed, withRig } from './harness.ts';

const WEEK = ['--from', '2027-01-04T00:00:00Z', '--to', '2027-01-11T00:00:00Z'];
const IDLE_SECONDS = 30;

// Node reads these certificates before anything else, which would flatter the ratios.
const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };

function node(...args: string[]): () => Promise<number> {
  return () => timed(() => promisify(execFile)(process.execPath, args, { env }));
}

const benchmark: Benchmark = async (report) => {
  const { bare, help, plan } = await medians(15, {
    bare: node('-e', ''),
    help: node(CLI, '--help'),
    plan: node(CLI, 'plan', '-f', 'examples/shop.yaml', '--offline', ...WEEK),
  });
  report(ratio('--help, against a bare Node', help, bare, 8));
  report(ratio('plan --offline of a week, against a bare Node', plan, bare, 8));

  await withRig({}, async ({ worker }) => {
    await delay(IDLE_SECONDS * 1000);
    const detail = `${IDLE_SECONDS} s after its start, sweeper running; peak ${memoryOf(worker.pid, 'peak').toFixed(0)} MB`;
    report({ measure: 'memory of an idle worker', detail, value: memoryOf(worker.pid), unit: ' MB', limit: 200 });
  });
};

export default benchmark;
