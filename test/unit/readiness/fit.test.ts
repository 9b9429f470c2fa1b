import { expect, test } from 'vitest';
import { shortfallsIn } from '../../../src/domain/readiness/fit.ts';
import { resourcesOf } from '../../../src/domain/readiness/pod-cost.ts';
import { confirm } from '../../../src/domain/readiness/suspects.ts';
import { podSpecSchema } from '../../../src/kube/readiness/pod-spec.ts';

const container = (requests = {}, limits = {}, more = {}) => ({
  name: 'app',
  resources: { requests, limits },
  ...more,
});
const pod = (requests = {}, limits = {}, more = {}) =>
  podSpecSchema.parse({ containers: [container(requests, limits)], ...more });
const quota = (hard, used = {}, scopes = []) => ({ quotas: [{ name: 'q', hard, used, scopes }] });
const range = (rule) => ({
  rules: [
    {
      range: { name: 'r' },
      type: 'Container',
      min: {},
      max: {},
      default: {},
      defaultRequest: {},
      maxLimitRequestRatio: {},
      ...rule,
    },
  ],
});
const scope = (scopeName: string, operator = 'Exists', values = []) => [{ scopeName, operator, values }];
const web = (spec, sizes = {}) => ({
  target: 'Deployment/web',
  pod: spec,
  existing: 2,
  before: 2,
  after: 10,
  ...sizes,
});
const SMALL = pod({ cpu: '100m', memory: '128Mi' });

test.each([
  ['pods', [web(SMALL)], quota({ pods: 8 }, { pods: 3 }), 'pods would reach 11, which is 3 more than the 8'],
  [
    'a kind with no template',
    [web(undefined)],
    quota({ 'count/pods': 9, cpu: 0.1 }, { 'count/pods': 2 }),
    'count/pods would reach 10',
  ],
  ['exactly full', [web(SMALL)], quota({ 'requests.cpu': 1 }, { 'requests.cpu': 0.2 }), undefined],
  [
    'memory',
    [web(SMALL)],
    quota({ memory: 2 ** 30 }, { memory: 2 ** 28 }),
    'memory would reach 1.25Gi, which is 256Mi more than the 1Gi',
  ],
  [
    'a limit that is also the request',
    [web(pod({}, { 'nvidia.com/gpu': 1 }))],
    quota({ 'requests.nvidia.com/gpu': 4 }),
    'would reach 8',
  ],
  [
    'room that another target gives up',
    [web(SMALL), web(SMALL, { existing: 8, before: 8, after: 0 })],
    quota({ pods: 10 }, { pods: 10 }),
    undefined,
  ],
  [
    'a sleep that will not wake',
    [web(SMALL, { existing: 10, before: 0 })],
    quota({ pods: 8 }, { pods: 10 }),
    'would reach 10',
  ],
  ['a full quota that nothing adds to', [web(SMALL)], quota({ secrets: 1 }, { secrets: 5 }), undefined],
  ['another priority class', [web(SMALL)], quota({ pods: 0 }, {}, scope('PriorityClass', 'In', ['high'])), undefined],
  [
    'its priority class',
    [web({ ...SMALL, priorityClassName: 'high' })],
    quota({ pods: 0 }, {}, scope('PriorityClass', 'In', ['high'])),
    'reach 8',
  ],
  ['a quota for best effort', [web(SMALL)], quota({ pods: 0 }, {}, scope('BestEffort')), undefined],
  ['a quota for lasting pods', [web(SMALL)], quota({ pods: 0 }, {}, scope('NotTerminating')), 'reach 8'],
  ['a limit that is left out', [web(SMALL)], quota({ 'limits.cpu': 99 }), 'whose container app sets no limits.cpu'],
  [
    'a default limit',
    [web(SMALL)],
    { ...quota({ 'limits.cpu': 3 }), ...range({ default: { cpu: 0.5 } }) },
    'limits.cpu would reach 4',
  ],
  [
    'a max',
    [web(pod({}, { cpu: 3 }))],
    range({ max: { cpu: 2 } }),
    'has a cpu limit of 3, which is 1 above the max of 2',
  ],
  ["a pod's max", [web(SMALL)], range({ type: 'Pod', max: { cpu: 2 } }), 'each sets no cpu limit'],
  [
    'a ratio',
    [web(pod({ cpu: 1 }, { cpu: 4 }))],
    range({ maxLimitRequestRatio: { cpu: 2 } }),
    'which is 2 above the max of 2',
  ],
  [
    'a request above the default limit',
    [web(pod({ cpu: 1 }))],
    range({ default: { cpu: 0.5 } }),
    '0.5 above the default limit',
  ],
  ['a bad pod that is not added', [web(SMALL, { after: 2 })], range({ min: { cpu: 1 } }), undefined],
])('%s', (_, demands, limits, message) => {
  const found = shortfallsIn('shop', demands, { quotas: [], rules: [], ...limits });
  expect(found.map((one) => one.message)).toEqual(message ? [expect.stringContaining(message)] : []);
});

test.each([
  ['an init container runs alone', { initContainers: [container({ cpu: 3 })] }, 3],
  ['a sidecar runs beside the others', { initContainers: [container({ cpu: 2 }, {}, { restartPolicy: 'Always' })] }, 3],
  [
    'and beside later init containers',
    { initContainers: [container({ cpu: 2 }, {}, { restartPolicy: 'Always' }), container({ cpu: 4 })] },
    6,
  ],
  ['overhead is added', { overhead: { cpu: '250m' } }, 1.25],
  ["the pod's own request counts", { resources: { requests: { cpu: 5 } } }, 5],
])('%s', (_, more, cpu) => expect(resourcesOf(pod({ cpu: 1 }, {}, more)).requests['cpu']).toBe(cpu));

test('a running policy does not take pods that are terminating for a shortfall', () => {
  const shortfall = {
    window: 'night',
    namespace: 'shop',
    resource: 'pods',
    at: new Date(12 * 3_600_000).toISOString(),
  };
  /** What is believed after each of the checks, a minute apart. */
  const believed = (...checks: boolean[]) => {
    let last = { shortfalls: [], suspects: new Map() };
    return checks.map((isFound, minute) => {
      last = confirm(isFound ? [shortfall] : [], last.shortfalls, last.suspects, minute * 60_000);
      return last.shortfalls.length;
    });
  };
  expect(believed(true, true, false, true, false)).toEqual([0, 0, 0, 0, 0]);
  expect(believed(true, true, true, true, false)).toEqual([0, 0, 1, 1, 0]);
});
