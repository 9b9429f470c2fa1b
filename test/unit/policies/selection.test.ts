// Namespaces by glob, and `exclude`.
import { expect, test } from 'vitest';
import { groupsOf } from '../../../src/domain/holds/group.ts';
import { select } from '../../../src/domain/holds/select.ts';
import { placeTargets } from '../../../src/domain/policies/placement.ts';
import { parsePolicy } from '../../../src/domain/policies/schema.ts';
import { settingsSchema } from '../../../src/domain/settings.ts';
import { manifestWith } from '../../support/policy-files.ts';
import { objectOf } from '../holds/model.ts';

const NAMES = ['pr-1/web', 'pr-1/db-main', 'pr-2/web', 'pr-main/web', 'shop/shop', 'shop/web', 'kube-system/web'];
const WORKLOADS = NAMES.map((uid) => {
  const [namespace, name] = uid.split('/');
  return objectOf('workload', { replicas: 1 }, { namespace, name, uid });
});
const DIRECTORY = { current: 'c', clusters: [{ context: 'c', name: 'c' }] };

function selected(target: object, candidates = WORKLOADS) {
  const { spec } = parsePolicy(manifestWith([{ name: 'w', during: 'Sat', atMost: 0 }], { targets: [target] }));
  const [rule] = placeTargets(spec.targets, DIRECTORY).placements[0]!.targets;
  const objects = [...new Set([...WORKLOADS, ...candidates])];
  const snapshot = {
    context: 'c',
    objects,
    candidates: [{ rule, objects: candidates }],
    namespaces: new Map(),
    gaps: [],
  };
  const selection = select(snapshot, groupsOf(objects), settingsSchema.parse({ protectedNamespaces: 'pr-2' }));
  return [...selection.values()].filter(({ skipped }) => !skipped).map(({ subject }) => subject.uid);
}

test.each([
  [{ namespace: 'pr-*' }, ['pr-1/web', 'pr-1/db-main', 'pr-main/web']],
  [{ namespace: 'pr-?', exclude: ['db-*'] }, ['pr-1/web']],
  [{ namespace: 'pr-*', exclude: ['pr-main'] }, ['pr-1/web', 'pr-1/db-main']],
  [{ namespace: '*', exclude: ['pr-*/*', '*/shop'] }, ['shop/web']],
  [{ namespace: 'pr-*', exclude: ['pr-1/web'] }, ['pr-1/db-main', 'pr-main/web']],
  [{ namespace: 'shop', exclude: ['shop'] }, ['shop/web']],
  [{ namespace: 'kube-*', kind: 'Deployment', name: 'web' }, []],
])('%j selects %j', (target, expected) => {
  expect(selected(target)).toEqual(expected);
});

test('a workload that is left out is not reached through its HPA', () => {
  const scales = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
  const hpa = objectOf('hpa', { min: 1, max: 3 }, { namespace: 'shop', name: 'scaler', uid: 'hpa', scales });
  const target = { namespace: 'shop', kind: 'hpa' };
  expect([selected(target, [hpa]), selected({ ...target, exclude: ['web'] }, [hpa])]).toEqual([['hpa'], []]);
});

test.each([
  [{ namespace: 'pr-[0-9]' }, 'namespace: must be a namespace, a glob'],
  [{ namespace: 'shop', exclude: ['deploy/web'] }, 'exclude: deploy/web is in another namespace'],
  [{ namespace: 'pr-*', exclude: ['deploy/web'] }, 'exclude: deploy/web is in another namespace'],
  [{ namespace: 'shop', exclude: ['Web'] }, 'exclude[0]: must be NAME or NAMESPACE/NAME'],
])('%j is refused', (target, message) => {
  expect(() => selected(target)).toThrow(message);
});
