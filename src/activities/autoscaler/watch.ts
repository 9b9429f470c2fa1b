import { setTimeout as delay } from 'node:timers/promises';
import { digestOf, isRoutine, type Known, type News } from '../../domain/autoscaler/loop.ts';
import { keyOf } from '../../domain/autoscaler/names.ts';
import { newsOf } from '../../domain/autoscaler/news.ts';
import { redact } from '../../domain/redact.ts';
import { KubetideError } from '../../domain/errors.ts';
import { recordEvent } from '../../kube/autoscaler/writes.ts';
import type { Attempt } from '../attempt.ts';
import type { Sampling } from './gauge.ts';
import type { Monitor } from './monitor.ts';

/** Makes a pass every interval, until one finds something that the workflow does not know. */
export async function watchForNews(
  monitor: Monitor,
  nextPass: () => Sampling,
  known: Known,
  attempt: Attempt,
): Promise<News> {
  for (;;) {
    const started = Date.now();
    const sampling = nextPass();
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
      // One that is refused may be in a namespace that the worker must leave alone.
      if (block === undefined || isRoutine(block) || block.code === 'Refused') continue;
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
