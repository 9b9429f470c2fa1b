import { setTimeout as delay } from 'node:timers/promises';
import { digestOf, type Block, type Known, type News } from '../../domain/autoscaler/loop.ts';
import { keyOf } from '../../domain/autoscaler/names.ts';
import { newsOf } from '../../domain/autoscaler/news.ts';
import type { AutoscalerRecord } from '../../domain/autoscaler/record.ts';
import { redact } from '../../domain/autoscaler/redact.ts';
import { KubetideError } from '../../domain/errors.ts';
import { addressOf } from '../../kube/autoscaler/writes.ts';
import type { Cluster } from '../../kube/cluster.ts';
import type { KubeEvent } from '../../kube/events.ts';
import type { Attempt } from '../attempt.ts';
import type { Sampling } from './gauge.ts';
import type { Monitor } from './monitor.ts';

/** Blocks that get no Event: they are part of a normal day, or in a namespace that the worker must leave alone. */
const UNANNOUNCED: ReadonlyArray<Block['code']> = ['Delayed', 'Asleep', 'NotRunning', 'Refused'];

/** Makes a pass every interval, until one finds something that the workflow does not know. */
export async function watchForNews(
  monitor: Monitor,
  nextPass: () => Sampling,
  known: Known,
  attempt: Attempt,
): Promise<News> {
  for (;;) {
    const [sampling, started] = [nextPass(), Date.now()];
    const news = await pass(monitor, sampling, known, attempt);
    if (news.orders.length > 0 || news.changes.length > 0 || news.problem !== known.problem) return news;
    await delay(Math.max(0, started + sampling.rules.interval - Date.now()), undefined, { signal: attempt.signal });
  }
}

async function pass(monitor: Monitor, sampling: Sampling, known: Known, attempt: Attempt): Promise<News> {
  try {
    const decided = await monitor.pass(sampling);
    attempt.report({ autoscalers: decided.length, lastPass: new Date().toISOString() });
    const news = newsOf(decided, known, Date.now());
    const blocks = new Map(news.changes.map(({ autoscaler, block }) => [autoscaler, block]));
    for (const { record } of decided) {
      const block = blocks.get(keyOf(record));
      if (block === undefined || UNANNOUNCED.includes(block.code)) continue;
      recordEvent(sampling.cluster, record, {
        type: 'Warning',
        reason: block.code,
        message: block.reason,
        key: digestOf(block),
      });
    }
    return news;
  } catch (error) {
    if (!(error instanceof KubetideError)) throw error;
    return { orders: [], changes: [], problem: redact(error.message) };
  }
}

export function recordEvent(cluster: Cluster, record: AutoscalerRecord, event: Omit<KubeEvent, 'object'>): void {
  const { resource, namespace, name } = addressOf(record);
  const object = { apiVersion: resource.apiVersion, kind: resource.kind, namespace, name, uid: record.uid };
  cluster.events.record({ ...event, object });
}
