import { expect, onTestFinished, test } from 'vitest';
import { MetricCollector } from '../../../src/kube/autoscaler/collector.ts';
import { decide } from '../../../src/domain/autoscaler/decision.ts';
import { rulesOf } from '../../../src/domain/autoscaler/options.ts';
import { specSchema } from '../../../src/domain/autoscaler/spec.ts';
import { INITIAL_STATUS } from '../../../src/domain/autoscaler/status.ts';
import { Prometheus } from '../../../src/adapters/prometheus/prometheus.ts';
import { autoscaler, queryMetric } from '../../support/autoscalers.ts';
import { serve } from '../../support/bcs.ts';

const NOTE = 'PromQL info: metric might not be a counter';
const STORE_DOWN = 'receive series from store-gateway-2: connection refused';
const BLOCKED = { code: 'NoMetrics', reason: 'load: Prometheus answered from only part of its data' };

/** What becomes of 5 instances, each good for 10, when a query gives these series. */
async function decisionOn(extras: object, ...values: string[]) {
  const data = { resultType: 'vector', result: values.map((value) => ({ metric: {}, value: [1, value] })) };
  const server = await serve((_request, response) =>
    response.end(JSON.stringify({ status: 'success', data, ...extras })),
  );
  onTestFinished(() => server.close());
  const document = autoscaler({ namespace: 'shop', name: 'web' }, { metrics: [queryMetric('q', 'AverageValue', 10)] });
  const record = { spec: specSchema(true).parse(document.spec), status: INITIAL_STATUS };
  const target = { id: 'web', status: 'Running', size: 5, live: 5 };
  const collector = new MetricCollector('shop', record.spec);
  await collector.sample({
    prometheus: new Prometheus({ prometheusUrl: server.url }),
    call: { signal: new AbortController().signal },
  });
  return decide({ ...record, target, measurements: collector.measurements, rules: rulesOf({}), now: Date.now() });
}

test.each([
  { warnings: [STORE_DOWN] },
  { warnings: [NOTE, 'No StoreAPIs matched for this query'] },
  { warnings: [NOTE, '3 more warning annotations omitted'] },
  { isPartial: true },
])('an answer with %j scales up, and never down', async (extras) => {
  expect(await decisionOn(extras, '80')).toMatchObject({ to: 8 });
  expect(await decisionOn(extras, '30')).toMatchObject(BLOCKED);
});

test.each([
  { warnings: [NOTE, 'PromQL warning: quantile value should be between 0 and 1'] },
  { infos: [NOTE], warnings: null },
  { isPartial: false },
])('an answer with %j is whole', async (extras) => expect(await decisionOn(extras, '30')).toMatchObject({ to: 3 }));

test('a query is not blamed for what a partial answer lacks', async () => {
  const partial = { warnings: [STORE_DOWN] };
  expect(await decisionOn(partial)).toMatchObject(BLOCKED);
  expect(await decisionOn(partial, 'NaN')).toMatchObject(BLOCKED);
  expect(await decisionOn(partial, '1', '2')).toMatchObject({ code: 'BadQuery' });
});
