import { setTimeout as delay } from 'node:timers/promises';
import { decide, delayEnds, type Decision } from '../../domain/autoscaler/decision.ts';
import { keyOf, type AutoscalerName } from '../../domain/autoscaler/names.ts';
import { withBehavior } from '../../domain/autoscaler/options.ts';
import { publicPart, type Autoscaler } from '../../domain/autoscaler/record.ts';
import { listRecords } from './reads.ts';
import { noSuchAutoscaler } from './writes.ts';
import { Gauge, type Sampling } from './collector.ts';
import type { Monitor } from './monitor.ts';
import { resolveTargets, type Resolved } from './targets.ts';

/** What a pass would decide now. */
export interface Explanation {
  at: string;
  autoscaler: Autoscaler;
  /** Absent while the target cannot be scaled. `size` is a workload's baseline, which a hold may keep from `live`. */
  target?: { status: string; size: number; live: number };
  decision: Decision;
  tolerance: number;
  /** When the delays that are running end. */
  delays: { up?: string; down?: string };
}

/** Long enough for cAdvisor, which by default looks every second, to have a second sample. */
const BETWEEN_SAMPLES = 2000;

/** Changes nothing. It uses the loop's readings if this worker has them, and otherwise takes its own. */
export async function explain(monitor: Monitor, sampling: Sampling, name: AutoscalerName): Promise<Explanation> {
  const records = await listRecords(sampling.cluster, sampling.observer, name.namespace);
  const resolved = (await resolveTargets(sampling, records)).find(({ record }) => record.name === name.name);
  if (resolved === undefined) throw noSuchAutoscaler(keyOf(name));
  const shared = monitor.gaugeOf(resolved, sampling.rules, Date.now());
  const gauge = shared?.isPending === false ? shared : await measureAfresh(resolved, sampling);

  const { record, target } = resolved;
  const now = Date.now();
  const rules = withBehavior(sampling.rules, record.spec?.behavior ?? {});
  const ifRunning = (end = 0): string | undefined => (end > now ? new Date(end).toISOString() : undefined);
  const { up, down } = delayEnds(record.status, rules);
  return {
    at: new Date(now).toISOString(),
    autoscaler: publicPart(record),
    target: target.gate === undefined ? { status: target.status, size: target.size, live: target.live } : undefined,
    decision: decide({ ...record, target, measurements: gauge?.measurements ?? [], rules, now }),
    tolerance: rules.tolerance,
    delays: { up: ifRunning(up), down: ifRunning(down) },
  };
}

async function measureAfresh(resolved: Resolved, sampling: Sampling): Promise<Gauge | undefined> {
  const gauge = Gauge.of(resolved);
  await gauge?.sample(sampling);
  if (gauge?.isPending) {
    await delay(BETWEEN_SAMPLES, undefined, { signal: sampling.signal });
    await gauge.sample(sampling);
  }
  return gauge;
}
