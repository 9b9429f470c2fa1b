import { setTimeout as delay } from 'node:timers/promises';
import { digestOf, isRoutine, type Known, type News } from '../../domain/autoscaler/loop.ts';
import { keyOf } from '../../domain/autoscaler/names.ts';
import { awaitsOutcome, newsOf, type Decided } from '../../domain/autoscaler/report.ts';
import { MINUTE } from '../../domain/duration.ts';
import { redact } from '../../domain/redact.ts';
import { KubetideError } from '../../domain/errors.ts';
import { recordEvent } from './writes.ts';
import type { Attempt } from '../../activities/support/attempt.ts';
import type { Sampling } from './collector.ts';
import type { Monitor } from './monitor.ts';

/**
 * A watch is not told when a scale succeeds: it sees the record's stamp change. A status that is reset brings the old
 * stamp back, so one that is still seen after this long ends the watch, and the next is told how the scale went.
 */
const OUTCOME_PATIENCE = MINUTE;

/** Makes a pass every interval, until one finds something that the workflow does not know. */
export async function watchForNews(
  monitor: Monitor,
  nextPass: () => Sampling,
  known: Known,
  attempt: Attempt,
): Promise<News> {
  const patientUntil = Date.now() + OUTCOME_PATIENCE;
  for (;;) {
    const started = Date.now();
    const sampling = nextPass();
    const { news, decided } = await pass(monitor, sampling, known, attempt);
    if (news.orders.length > 0 || news.changes.length > 0 || news.problem !== known.problem) return news;
    if (started > patientUntil && awaitsOutcome(decided, known)) return news;
    await delay(Math.max(0, started + sampling.rules.interval - Date.now()), undefined, { signal: attempt.signal });
  }
}

async function pass(
  monitor: Monitor,
  sampling: Sampling,
  known: Known,
  attempt: Attempt,
): Promise<{ news: News; decided: Decided[] }> {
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
    return { news, decided };
  } catch (error) {
    if (!(error instanceof KubetideError)) throw error;
    return { news: { orders: [], changes: [], problem: redact(error.message) }, decided: [] };
  }
}
