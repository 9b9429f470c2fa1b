// Plain objects for the rules of the waker.
import { MINUTE } from '../../../src/domain/duration.ts';
import { survey } from '../../../src/domain/waker/survey.ts';

export const SLEEP = {
  rule: { for: 30 * MINUTE, maxWake: 480 * MINUTE },
  policy: 'policy/nights',
  order: 0,
  isSpent: false,
};

export const awake = (more = {}) => ({
  uid: 'w',
  namespace: 'shop',
  kind: 'Deployment',
  name: 'web',
  podLabels: { app: 'web', tier: 'front' },
  isAsleep: false,
  isDraining: false,
  ready: 1,
  wanted: 1,
  ...more,
});

export const asleep = (more = {}) => awake({ isAsleep: true, ready: 0, sleep: SLEEP, ...more });

export const service = (more = {}) => ({
  uid: 's',
  namespace: 'shop',
  name: 'web',
  selector: { app: 'web' },
  families: ['IPv4'],
  ports: [{ name: 'main', port: 5000 }],
  owners: [],
  isOptedIn: false,
  ...more,
});

export const slice = (endpoints: Record<string, string>, more = {}) => ({
  uid: 'e',
  version: '1',
  namespace: 'shop',
  name: 'web-1',
  service: 'web',
  family: 'IPv4',
  ports: [{ name: 'main', port: 8080 }],
  endpoints: Object.entries(endpoints).map(([address, state]) => ({ address, state })),
  ...more,
});

/** What the wakers make of the one Service. */
export const stateOf = (objects: object, announced: string[] = []) =>
  survey({ services: [service()], slices: [], policies: [], workloads: [], ...objects }, new Set(announced), [
    'shop',
  ])[0];
