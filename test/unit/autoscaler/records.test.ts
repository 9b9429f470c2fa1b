import { describe, expect, test } from 'vitest';
import { bcsDeploymentSchema, taskGroupSchema } from '../../../src/domain/autoscaler/bcs.ts';
import { checkDocument, toStored } from '../../../src/domain/autoscaler/document.ts';
import { checkTiming, rulesOf } from '../../../src/domain/autoscaler/options.ts';
import { pageOf } from '../../../src/domain/autoscaler/page.ts';
import { readRecord } from '../../../src/domain/autoscaler/record.ts';
import { INITIAL_STATUS, withObservation, withScale } from '../../../src/domain/autoscaler/status.ts';
import { parseUuid } from '../../../src/domain/autoscaler/uuid.ts';
import {
  autoscaler,
  bcsDeployment,
  bcsTaskGroup,
  queryMetric,
  resourceMetric,
  wrapped,
} from '../../support/autoscalers.ts';

const WEB = { namespace: 'shop', name: 'web' };
const WORKLOAD = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
const SERVER = { uid: 'u1', resourceVersion: '1', creationTimestamp: '2027-01-01T00:00:00Z' };

const read = (document: object, metadata = {}) =>
  readRecord(wrapped({ metadata: WEB, ...document }, { ...SERVER, ...metadata }));

const recase = (value: unknown, change: (key: string) => string): unknown =>
  Array.isArray(value)
    ? value.map((item) => recase(item, change))
    : typeof value === 'object' && value !== null
      ? Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), recase(item, change)]))
      : value;

describe('a stored record', () => {
  test('one without a status is read', () => {
    expect(read(autoscaler(WEB))).toMatchObject({
      uuid: 'shop_web_-62135596800',
      spec: {
        scaleTargetRef: { kind: 'application', name: 'web' },
        minInstance: 2,
        maxInstance: 10,
        metrics: [{ type: 'Resource', name: 'cpu', target: { type: 'AverageUtilization', value: 50 } }],
      },
      status: INITIAL_STATUS,
    });
  });

  test.each([
    ['upper', (key: string) => key.toUpperCase()],
    ['lower', (key: string) => key.toLowerCase()],
  ])('keys in %s case give the same', (_name, change) => {
    const status = withScale(INITIAL_STATUS, 2, 4, 1e12);
    const document = { ...autoscaler(WEB), status };
    const record = readRecord({ ...wrapped(document, SERVER), spec: recase(document, change) });
    expect(record).toMatchObject({ spec: read(document)!.spec, status });
  });

  test('of two spellings the last counts, as in Go', () => {
    const { spec } = autoscaler(WEB);
    expect(read({ spec: { MaxInstance: 3, ...spec } })?.spec?.maxInstance).toBe(10);
  });

  test("BCS's empty and null fields mean nothing", () => {
    const scaleTargetRef = { kind: 'deployment', id: '', name: 'web', namespace: 'other', image: '', apiVersion: '' };
    const record = read({ ...autoscaler(WEB, { scaleTargetRef, metrics: null, extra: 1 }), status: null });
    expect(record?.spec).toMatchObject({ scaleTargetRef: { kind: 'deployment', name: 'web' }, metrics: [] });
  });

  test('a damaged field of the status does not lose the delay', () => {
    const status = { ScaleNumber: 'x', LastScaleTime: '2027-01-04T20:00:00.123456789+08:00', CurrentMetrics: [null] };
    expect(read({ ...autoscaler(WEB), status })?.status).toEqual({
      ...INITIAL_STATUS,
      LastScaleTime: status.LastScaleTime,
    });
  });

  test.each([
    ['a namespace that only contains the word', {}, { namespace: 'my-autoscaler-shop' }],
    ['another kind whose name starts the same', { kind: 'autoscaler-rule' }, { namespace: 'autoscaler-rule-shop' }],
  ])('%s is no autoscaler', (_name, document, metadata) => {
    expect(read({ ...autoscaler(WEB), ...document }, metadata)).toBeUndefined();
  });

  test.each([
    [{ minInstance: 11 }, 'spec.minInstance: 11 is above maxInstance, 10'],
    [{ minInstance: 5, maxInstance: undefined }, 'spec.minInstance: 5 is above maxInstance, which is 2 when unset'],
    [{ maxInstance: -1 }, 'spec.maxInstance: must be a whole number'],
    [{ metrics: [resourceMetric('cpu', 0)] }, 'spec.metrics[0].target.averageUtilization: must be above zero'],
    [{ metrics: [resourceMetric('cpu', 1e-60)] }, 'averageUtilization: must be above zero'],
    [{ metrics: [resourceMetric('cpu', 1e60)] }, 'averageUtilization: is too large'],
    [
      { metrics: [{ ...resourceMetric('cpu', 50), type: 'Pods' }] },
      'type: "Pods" is not one of Resource, Taskgroup, External',
    ],
    [{ metrics: [resourceMetric('disk', 50)] }, 'spec.metrics[0].name: must be cpu or memory'],
    [{ metrics: [null] }, 'spec.metrics[0]: '],
    [{ scaleTargetRef: null }, 'spec.scaleTargetRef: is required'],
    [{ scaleTargetRef: { kind: 'StatefulSet', name: 'web' } }, 'a Kubernetes workload needs an apiVersion'],
    [
      { scaleTargetRef: { kind: 'Application', name: '../web' } },
      'spec.scaleTargetRef.name: must be a Kubernetes name',
    ],
    [
      { scaleTargetRef: WORKLOAD, metrics: [{ ...resourceMetric('q', 5), type: 'External' }] },
      'must be Value or AverageValue',
    ],
    [
      { scaleTargetRef: WORKLOAD, metrics: [{ ...resourceMetric('q', 5), type: 'Taskgroup' }] },
      'must be Resource or External',
    ],
    [{ behavior: { scaleUpDelay: '5' } }, 'spec.behavior.scaleUpDelay: "5" is not a duration'],
  ])('%j is a problem', (spec, problem) => {
    const record = read(autoscaler(WEB, spec));
    expect(record?.problem).toContain(problem);
    expect(record?.spec).toBeUndefined();
  });

  test('the stamp follows edits, scales and re-creation, but not readings', () => {
    const stampOf = (spec = {}, status = {}, metadata = {}) =>
      read({ ...autoscaler(WEB, spec), status }, metadata)!.stamp;
    expect(stampOf({}, { CurrentInstance: 3 }, { resourceVersion: '9' })).toBe(stampOf());
    expect(
      new Set([stampOf(), stampOf({ maxInstance: 9 }), stampOf({}, { ScaleNumber: 1 }), stampOf({}, {}, { uid: 'u2' })])
        .size,
    ).toBe(4);
  });
});

describe('a uuid', () => {
  test('ends in the inner creation time', () => {
    const created = (creationTimestamp: string) =>
      read({ ...autoscaler(WEB), metadata: { ...WEB, creationTimestamp } });
    expect(created('2001-09-09T09:46:40.9+08:00')?.uuid).toBe('shop_web_1000000000');
    expect(created('yesterday')?.problem).toContain('metadata.creationTimestamp: must be a time');
  });

  test('may have "_" in its name', () => {
    expect(parseUuid('shop_my_web_-62135596800')).toEqual({ namespace: 'shop', name: 'my_web' });
  });

  test.each(['', 'shop', 'shop_web', 'shop_web_soon', '_web_1', 'shop__1', 'Shop_web_1', 'shop_a/b_1'])(
    '%j is malformed',
    (uuid) => {
      expect(() => parseUuid(uuid)).toThrow(expect.objectContaining({ type: 'InvalidInput' }));
    },
  );
});

describe('a document', () => {
  test('may be typed loosely', () => {
    const metrics = [
      {
        Type: 'resource',
        Name: 'Memory',
        described: 'x',
        Target: { type: 'averagevalue', targetAverageValue: '512Mi' },
      },
    ];
    const { spec, warnings } = checkDocument({
      ...autoscaler(WEB, { scaleTargetRef: WORKLOAD, minInstance: '3', metrics }),
      kind: 'Autoscaler',
    });
    expect(spec).toMatchObject({
      minInstance: 3,
      metrics: [{ type: 'Resource', name: 'memory', target: { value: 2 ** 29 } }],
    });
    expect(warnings).toEqual([]);
  });

  test("an External metric's name is its query, unless it has one", () => {
    const metrics = [queryMetric('sum(a)', 'Value', 1), { ...queryMetric('', 'Value', 1), query: undefined }];
    expect(
      checkDocument(autoscaler(WEB, { scaleTargetRef: WORKLOAD, metrics })).spec.metrics.map(({ query }) => query),
    ).toEqual(['sum(a)', 'load']);
  });

  test.each([
    [autoscaler(WEB, { maxInstances: 3 }), 'spec.maxInstances: unknown key. Did you mean "maxInstance"?'],
    [autoscaler(WEB, { MaxInstance: 3 }), 'spec.MaxInstance: is given twice, in different letter case'],
    [recase(autoscaler(WEB, { minInstance: 11 }), (key) => key.toUpperCase()), 'SPEC.MININSTANCE: 11 is above'],
    [{ ...autoscaler(WEB), kind: 'Deployment' }, 'kind: "Deployment" is not one of autoscaler'],
    [autoscaler({ ...WEB, name: 'my_web' }), 'metadata.name: must be a Kubernetes name'],
    [autoscaler({ ...WEB, namespace: 'n'.repeat(53) }), 'metadata.namespace: must be at most 52 characters'],
    [{ ...autoscaler(WEB), metadata: { name: 'web' } }, 'metadata.namespace: is required'],
    [{ ...autoscaler(WEB), metadata: { ...WEB, annotations: { a: 'x'.repeat(70_000) } } }, 'at most 64 KiB'],
  ])('is refused with the cause: %#', (document, message) => expect(() => checkDocument(document)).toThrow(message));

  test.each([
    [{ metrics: [] }, 'only the bounds apply'],
    [{ maxInstance: null }, 'has no maxInstance, so it is 2'],
    [{ metrics: [{ ...queryMetric('', 'Value', 1), query: undefined }] }, 'blocks every scale down'],
    [
      { scaleTargetRef: { kind: 'Deployment', name: 'web', namespace: 'other' } },
      "the target is in the autoscaler's namespace",
    ],
  ])('%j earns a warning', (spec, message) => {
    expect(checkDocument(autoscaler(WEB, spec)).warnings).toMatchObject([
      { message: expect.stringContaining(message) },
    ]);
  });

  test('brings its status only to a new record', () => {
    const document = checkDocument({ ...autoscaler(WEB), Status: { scalenumber: 7 } });
    expect(toStored(document, undefined)['status']).toEqual({ ...INITIAL_STATUS, ScaleNumber: 7 });
    expect(toStored(document, { Spec: {}, status: { ScaleNumber: 9 } })).toEqual({
      ...autoscaler(WEB),
      status: { ScaleNumber: 9 },
    });
  });
});

describe('the status', () => {
  const { metrics } = read(autoscaler(WEB))!.spec!;
  const NOW = Date.parse('2027-01-04T12:00:00Z');
  const open = { id: 'web', status: 'Abnormal', size: 3, live: 3 };
  const observe = (status: typeof INITIAL_STATUS, value: number | undefined, later: number, target: object = open) => {
    const now = NOW + later;
    const measurements = [value === undefined ? { problem: 'gone' } : { reading: { value, at: now } }];
    return withObservation(status, { metrics, measurements, target: target as typeof open, saveInterval: 60_000, now });
  };
  const first = observe(INITIAL_STATUS, 41.5, 0);

  test("is written in BCS's spelling", () => {
    expect(withScale(first, 3, 5, NOW)).toEqual({
      ScaleNumber: 1,
      LastScaleTime: '2027-01-04T12:00:00.000Z',
      LastScaleOPeratorType: 'scaleUp',
      CurrentInstance: 3,
      DesiredInstance: 5,
      TargetRefStatus: 'Abnormal',
      CurrentMetrics: [
        {
          Type: 'Resource',
          Name: 'cpu',
          Description: '',
          Current: { Type: 'AverageUtilization', averageUtilization: 41.5 },
          Timestamp: '2027-01-04T12:00:00.000Z',
        },
      ],
    });
  });

  test('takes a new reading at most once an interval, and only if it differs', () => {
    expect(observe(first, 70, 59_999)).toEqual(first);
    expect(observe(first, 41.5, 600_000)).toEqual(first);
    expect(observe(first, undefined, 600_000)).toEqual(first);
    expect(observe(first, 70, 60_000).CurrentMetrics[0]?.Current.averageUtilization).toBe(70);
  });

  test('follows the size at once, and sets DesiredInstance only while it is 0', () => {
    expect(observe(first, 41.5, 1, { ...open, size: 6, live: 6 })).toEqual({
      ...first,
      CurrentInstance: 6,
      DesiredInstance: 3,
    });
  });

  test("of a closed target changes only in the target's status, and of a missing one not at all", () => {
    const block = { code: 'NotRunning', reason: '' };
    expect(observe(first, 70, 600_000, { block, status: 'Operating' })).toEqual({
      ...first,
      TargetRefStatus: 'Operating',
    });
    expect(observe(INITIAL_STATUS, 70, 0, { block })).toBe(INITIAL_STATUS);
  });
});

test("the defaults are BCS's constants", () => {
  expect(rulesOf({})).toMatchObject({
    interval: 10_000,
    tolerance: 0.2,
    scaleUpDelay: 180_000,
    scaleDownDelay: 300_000,
    sampleInterval: 30_000,
    metricLifetime: 60_000,
  });
  expect(() => checkTiming({ sampleInterval: '1m' })).toThrow(
    'metricLifetime: must be at least sampleInterval plus interval, 1m10s',
  );
});

test('BCS objects are read with their gaps', () => {
  expect(bcsDeploymentSchema.parse(bcsDeployment(WEB, null)).application).toBeUndefined();
  const group = bcsTaskGroup(WEB, 0);
  group.spec.Taskgroup.push({ ID: 'late', AgentIPAddress: '', StatusData: '' });
  expect(taskGroupSchema.parse(group)).toEqual({
    id: '0.web.shop',
    application: 'web',
    status: 'Running',
    cpus: 0.5,
    memoryMiB: 512,
    containers: ['shop.web.0', ''],
    agent: '127.0.0.1',
  });
});

test('pages hold every item once, and stay small', () => {
  const all = Array.from({ length: 1000 }, (_, index) => ({ key: `k${index}`, filler: 'x'.repeat(1000) }));
  const pages = [pageOf(all, ({ key }) => key)];
  while (pages.at(-1)!.next) pages.push(pageOf(all, ({ key }) => key, pages.at(-1)!.next));
  expect(pages).toHaveLength(4);
  expect(pages.flatMap(({ items }) => items.map(({ key }) => key))).toEqual(all.map(({ key }) => key).toSorted());
});
