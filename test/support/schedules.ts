// Manifests for tests of Zalando's schedules, and `kubetide schedules serve` as a process.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { reapOnExit } from '../../src/sandbox/process/reaper.ts';
import { waitUntil } from '../../src/sandbox/process/wait.ts';
import { hpa } from './manifests.ts';

const pathOf = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const SCHEDULE_CRDS = ['scalingschedules', 'clusterscalingschedules'].map((name) =>
  parse(readFileSync(pathOf(`deploy/crds/${name}.yaml`), 'utf8')),
);

/** With no namespace, a ClusterScalingSchedule. It has no ramps unless `spec` says so. */
export function schedule(namespace: string | undefined, name: string, schedules: object[], spec = {}) {
  return {
    apiVersion: 'zalando.org/v1',
    kind: namespace === undefined ? 'ClusterScalingSchedule' : 'ScalingSchedule',
    metadata: { namespace, name },
    spec: { scalingWindowDurationMinutes: 0, schedules, ...spec },
  };
}

/** An entry from `start` to `end` seconds from now. */
export function entry(value: number, start = -60, end = 3600) {
  const at = (seconds: number) => new Date(Date.now() + seconds * 1000).toISOString();
  return { type: 'OneTime', value, date: at(start), endDate: at(end) };
}

/** An HPA that wants a pod for each 10 of the schedule's value. */
export function hpaFor(
  target,
  { apiVersion, kind, metadata: { name } },
  { averageValue = '10', max = 50, spec = {} } = {},
) {
  const object = {
    describedObject: { apiVersion, kind, name },
    metric: { name },
    target: { type: 'AverageValue', averageValue },
  };
  const metrics = [{ type: 'Object', object }];
  const { namespace, name: targetName } = target.metadata;
  return hpa({ namespace, name: targetName, min: 1, max, target, spec: { metrics, ...spec } });
}

/** Resolves once it serves, and rejects with its output if it exits first. */
export async function startServe(kubeconfig: string, flags: string[]) {
  const child = spawn(process.execPath, [pathOf('dist/cli/main.js'), 'schedules', 'serve', ...flags], {
    env: { ...process.env, KUBECONFIG: kubeconfig },
    stdio: ['ignore', 'ignore', 'pipe'],
    detached: true,
  });
  let [log, closed] = ['', false];
  const exited = once(child, 'close')
    .finally(reapOnExit(child.pid!))
    .finally(() => (closed = true));
  child.stderr.setEncoding('utf8').on('data', (text) => (log += text));
  await waitUntil('the metrics were served', () => log.includes('Serving') || closed);
  if (closed) throw new Error(`exit ${child.exitCode}: ${log}`);
  return {
    pid: child.pid!,
    log: () => log,
    async stop() {
      child.kill('SIGTERM');
      return (await exited)[0] as number | null;
    },
  };
}
