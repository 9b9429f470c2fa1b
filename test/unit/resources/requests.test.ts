import fc from 'fast-check';
import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../../src/domain/duration.ts';
import { countOutcomes } from '../../../src/domain/holds/results.ts';
import { toIso } from '../../../src/domain/instant.ts';
import { objectNameSchema } from '../../../src/domain/names.ts';
import { answerOf } from '../../../src/domain/resources/answer.ts';
import { namesCheck, resourcesCheck } from '../../../src/domain/resources/checks.ts';
import {
  changeName,
  checkRequest,
  endingAt,
  extendedEnd,
  resourceFor,
  splitBySize,
} from '../../../src/domain/resources/request.ts';
import { NOON, resource } from '../../support/resource-objects.ts';

test('whatever a change is about, its name is one that the API server takes', () => {
  fc.assert(
    fc.property(fc.string({ maxLength: 300, size: 'max' }), (subject) => {
      const name = changeName(subject, '0123abcd');
      expect([objectNameSchema.parse(name), name.length <= 63]).toEqual([name, true]);
    }),
    { seed: 1, numRuns: 100 },
  );
});

test.for([
  [
    { type: 'resizeHpa', input: { name: 'search', min: 6, max: 4 } },
    { targets: [{ kind: 'HorizontalPodAutoscaler', name: 'search' }], min: 6, max: 6, permanent: true },
  ],
  [
    { type: 'scaleTarget', input: { kind: 'sts', selector: 'tier=db', replicas: 0, for: '1h', reason: 'repair' } },
    { targets: [{ kind: 'sts', selector: 'tier=db' }], replicas: 0, for: '1h', reason: 'repair' },
  ],
  [{ type: 'wake', input: { until: '2027-01-04T18:00:00Z' } }, { until: '2027-01-04T18:00:00Z' }],
  [
    { type: 'wake', input: { selector: 'a=b', for: '1h' } },
    { targets: [{ selector: 'a=b' }], for: '1h' },
  ],
] as const)('a request becomes a spec: %j', ([{ type, input }, spec]) => {
  expect(resourceFor({ type, input: { namespace: 'shop', ...input } } as never, 'a').spec).toEqual(spec);
});

test.for([
  [{ namespace: '' }, '-A needs --via temporal'],
  [{ namespace: 'shop', allow: ['owned'] }, '--allow needs --via temporal'],
] as const)('a request that no resource can make is refused: %j', ([input, message]) => {
  expect(() => checkRequest({ type: 'resizeHpa', input: { min: 2, ...input } } as never)).toThrow(message);
});

test('targets that come to one size share a Resize, ten at a time', () => {
  const sizes = Array.from({ length: 13 }, (_, index) => ({
    kind: 'Deployment',
    name: `a${index}`,
    size: { replicas: index === 1 ? 6 : 4 },
  }));
  const request = {
    type: 'scaleTarget',
    input: { namespace: 'shop', kind: 'deploy', selector: 'a=b', replicas: '2x' },
  };
  const specs = splitBySize(request as never, sizes as never).map((part) => resourceFor(part, 'a').spec);
  expect(specs.map(({ replicas, targets }) => [replicas, targets!.length])).toEqual([
    [4, 10],
    [6, 1],
    [4, 2],
  ]);
  expect(specs[1].targets).toEqual([{ kind: 'Deployment', name: 'a1' }]);
});

const accepted = { revision: 1, ask: { targets: [] }, since: toIso(NOON), until: toIso(NOON + 2 * HOUR) };

test('an extension keeps to the field that the spec has, and loses no second', () => {
  const [lasting, ending] = [{ for: '2h' }, { until: accepted.until }].map((spec) =>
    resource('Wake', spec, { status: { accepted } }),
  );
  const end = extendedEnd(lasting, { for: '30m' }, NOON);
  expect([endingAt(lasting, end), endingAt(ending, end)]).toEqual([
    { for: '2h30m' },
    { until: toIso(NOON + 150 * MINUTE) },
  ]);
  expect(endingAt(lasting, end + 1000)).toEqual({ for: '9001s' });
  expect(() => extendedEnd(lasting, { until: toIso(NOON) }, NOON)).toThrow('has passed');
  expect(() => extendedEnd(resource('Wake', {}), { for: '1h' }, NOON)).toThrow('has not begun');
});

const ready = (reason: string, type = 'Ready') => ({
  observedGeneration: 1,
  conditions: [{ type, status: 'True', reason, message: '', observedGeneration: 1, lastTransitionTime: toIso(NOON) }],
});
const acted = { accepted, lastAction: { action: 'start', generation: 1, targets: [], counts: countOutcomes([]) } };
const finished = (how: string) => ({ ...ready(how), finished: { how, at: toIso(NOON), generation: 1 } });
const paused = { annotations: { 'kubetide.dev/paused': '' } };

test.for([
  ['a new one', {}, {}, 'unheard'],
  ['an edit that no worker has seen', { ...ready('Holding'), ...acted }, { generation: 2 }, 'unheard'],
  ['a revert that no worker has seen', { ...ready('Holding'), ...acted }, paused, 'unheard'],
  ['no Temporal', ready('Unavailable'), {}, 'unheard'],
  ['a first pass', ready('Progressing'), {}, 'working'],
  ['a keep on its way', { ...ready('Progressing'), ...acted, accepted: { ...accepted, keep: true } }, {}, 'working'],
  ['a wake whose later orders wait', { ...ready('Progressing'), ...acted }, {}, 'answered'],
  ['one target of several that failed', { ...ready('Forbidden'), ...acted }, {}, 'answered'],
  ['a wait for an approval', ready('AwaitingApproval'), {}, 'answered'],
  ['a revert', finished('Reverted'), paused, 'answered'],
  ['a limit', ready('LimitExceeded'), {}, 'refused'],
  ['no target', finished('Failed'), {}, 'refused'],
] as const)('the command reads the answer to %s', ([, status, metadata, state]) => {
  expect(answerOf(resource('Resize', {}, { status, ...metadata })).state).toBe(state);
});

test('doctor tells unfollowed and stalled resources, and unverified names, from what is well', () => {
  const [fresh, stalled, over] = [{}, ready('Forbidden', 'Stalled'), finished('Expired')].map((status) =>
    resource('Resize', {}, { status }),
  );
  const verdicts = [
    resourcesCheck([fresh, over], NOON + 1000),
    resourcesCheck([fresh], NOON + HOUR),
    resourcesCheck([stalled], NOON),
    namesCheck({ since: NOON + 1 }, [over]),
    namesCheck({ since: NOON + 1 }, [stalled]),
    namesCheck({ flaw: 'unserved' }, []),
  ];
  expect(verdicts.map(({ status }) => status)).toEqual(['ok', 'fail', 'warn', 'ok', 'warn', 'warn']);
  expect(verdicts[5].message).toContain('1.30');
});
