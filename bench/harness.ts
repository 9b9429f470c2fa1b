// What the benchmarks share: servers of their own, timing, and one table of ratios.
import { readFileSync } from 'node:fs';
import { table } from '../src/cli/support/output.ts';
import { Kubetide } from '../src/client/kubetide.ts';
import { type Sandbox, startSandbox } from '../src/sandbox/sandbox.ts';
import { type Env, startWorker, type TestWorker } from '../test/support/worker.ts';

export interface Figure {
  measure: string;
  /** What was seen, with its baseline: `2.9 s against 2.6 s`. */
  detail: string;
  /** The ratio, count or size that `limit` applies to. */
  value: number;
  unit?: string;
  limit?: number;
  /** For a figure that sits at its limit: by what share runs of the same code have been seen to pass it. */
  noise?: number;
}

export function hasMissed({ value, limit = Infinity, noise = 0 }: Figure): boolean {
  return value > limit * (1 + noise);
}

/** Each file in bench/ that `npm run bench` lists exports one of these as its default. */
export type Benchmark = (report: (figure: Figure) => void) => Promise<void>;

export interface Rig extends Sandbox {
  worker: TestWorker;
  client: Kubetide;
}

type SandboxOptions = NonNullable<Parameters<typeof startSandbox>[0]>;

/** Runs `work` with a sandbox, a worker process and a client, and stops them. */
export async function withRig<T>(
  options: SandboxOptions & { settings?: Env | ((sandbox: Sandbox) => Env | Promise<Env>) },
  work: (rig: Rig) => Promise<T>,
): Promise<T> {
  const sandbox = await startSandbox(options);
  let worker: TestWorker | undefined;
  let client: Kubetide | undefined;
  try {
    const settings = typeof options.settings === 'function' ? await options.settings(sandbox) : options.settings;
    const env = { ...sandbox.env, ...settings };
    [worker, client] = await Promise.all([startWorker(env), Kubetide.connect({ env })]);
    return await work({ ...sandbox, worker, client });
  } finally {
    await Promise.all([worker?.kill(), client?.close()]);
    await sandbox.stop();
  }
}

/** How many timed rounds follow the warm-up. */
export const ROUNDS = Number(process.env['KUBETIDE_BENCH_ROUNDS'] ?? 3);

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)]! + sorted[Math.floor(sorted.length / 2)]!) / 2;
}

/** The median of each time that a round gives, over `rounds`, after one round of warm-up. */
export async function mediansOf<Name extends string>(
  rounds: number,
  round: () => Promise<Record<Name, number>>,
): Promise<Record<Name, number>> {
  const names = Object.keys(await round()) as Name[];
  const samples: Array<Record<Name, number>> = [];
  while (samples.length < rounds) samples.push(await round());
  return Object.fromEntries(names.map((name) => [name, median(samples.map((one) => one[name]))])) as Record<
    Name,
    number
  >;
}

/** The same for separate measurements. They take turns, so that noise hits all alike. */
export function medians<Name extends string>(
  rounds: number,
  measurements: Record<Name, () => Promise<number>>,
): Promise<Record<Name, number>> {
  return mediansOf(rounds, async () => {
    const times = {} as Record<Name, number>;
    for (const name of Object.keys(measurements) as Name[]) times[name] = await measurements[name]();
    return times;
  });
}

/** Two times in milliseconds, as a figure. */
export function ratio(measure: string, time: number, baseline: number, limit?: number): Figure {
  const show = (ms: number) => (ms >= 1000 ? `${(ms / 1000).toFixed(2)} s` : `${ms.toFixed(ms < 10 ? 2 : 0)} ms`);
  return { measure, detail: `${show(time)} against ${show(baseline)}`, value: time / baseline, unit: '×', limit };
}

/** A time in milliseconds, as a figure with a limit in seconds. */
export function seconds(measure: string, time: number, limit: number, detail: string): Figure {
  return { measure, detail, value: time / 1000, unit: ' s', limit };
}

/** A process's resident memory in MB (10⁶ bytes): now, or at its peak. Linux only. */
export function memoryOf(pid: number, when: 'now' | 'peak' = 'now'): number {
  const line = when === 'now' ? /VmRSS:\s+(\d+)/ : /VmHWM:\s+(\d+)/;
  return (Number(line.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) * 1024) / 1e6;
}

export function formatFigures(figures: readonly Figure[]): string {
  const verdict = (figure: Figure) => (hasMissed(figure) ? ' MISSED' : ' (over, within noise)');
  const rows = figures.map(({ measure, detail, value, unit = '', limit }, index) => [
    measure,
    `${Number(value.toFixed(value < 100 ? 2 : 0))}${unit}`,
    limit === undefined ? '' : `${limit}${unit}${value > limit ? verdict(figures[index]!) : ''}`,
    detail,
  ]);
  return table(['MEASURE', 'RESULT', 'LIMIT', 'DETAIL'], rows).join('\n');
}
