import { readFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { policyJsonSchema } from '../../../src/domain/policies/json-schema.ts';
import { parsePolicy } from '../../../src/domain/policies/schema.ts';
import { manifestWith } from '../../support/policy-files.ts';

const during = 'Mon 08:00-09:00';

test('the parsed form is plain JSON that parses to itself, without the clock or zone data', () => {
  const manifest = manifestWith(
    [
      { during: [during], atLeast: ' 2X', raiseMax: '30', lead: '5m', ramp: { steps: 2 } },
      { cron: '0 2 L * *', for: '1h', atMost: '3' },
      { from: '2001-01-01', until: '2001-01-02', awake: true },
    ],
    { timeZone: 'Mars/Olympus', except: { dates: ['2027/1/2', '2027-01-01', '2027-01-02'] } },
  );
  const spies = [vi.spyOn(Intl, 'DateTimeFormat'), vi.spyOn(Date, 'now')];
  const policy = parsePolicy(manifest);
  const calls = spies.flatMap((spy) => spy.mock.calls);
  vi.restoreAllMocks();

  expect(calls).toEqual([]);
  expect(policy.spec.windows).toMatchObject([{ atLeast: '2x', raiseMax: 30 }, { atMost: 3 }, { awake: true }]);
  expect(policy.spec.except).toEqual({ dates: ['2027-01-01', '2027-01-02'] });
  expect(parsePolicy(JSON.parse(JSON.stringify(policy)))).toStrictEqual(policy);
});

test.each([
  [{ during, atleast: 3 }, '.atleast: unknown key. Did you mean "atLeast"?'],
  [{ during, atLeast: -1 }, '.atLeast: must be a whole number'],
  [{ during, atMost: 1.5 }, '.atMost: must be a whole number'],
  [{ during, awake: 'yes' }, '.awake: must be true or false, not text'],
  [{ during, lead: null }, '.lead: has no value'],
  [{ during, lead: 15 }, '.lead: must be text, not 15'],
  [{ during: [during, 'Mon 9-5'] }, '.during[1]: "Mon 9-5" is not a span'],
  [{ during: [] }, '.during: needs a span'],
  [{ during: Array(51).fill(during) }, '.during: has more than 50 spans'],
  [{}, ': needs one of'],
  [{ during, outside: during }, '.outside: cannot go with during'],
  [{ from: '2027-01-01' }, '.from: needs until'],
  [{ during, until: '2027-01-01' }, '.until: needs from'],
  [{ cron: '0 0 * * *' }, '.cron: needs for'],
  [{ during, for: '1h' }, '.for: needs cron'],
  [{ cron: '0 0 * * *', for: 'long' }, '.for: "long" is not a duration'],
  [{ cron: '0 0 * * *', for: '0s' }, '.for: must be longer than zero'],
  [{ cron: '0 0 1 1 *', for: '400d' }, '.for: must be at most 366 days'],
  [{ cron: '0 0 0 * * *', for: '1h' }, '.cron: "0 0 0 * * *" is not a cron expression: it needs five fields'],
  [{ cron: '0 25 * * *', for: '1h' }, '.cron: "0 25 * * *" is not a cron expression'],
  [{ from: '2027-01-01', until: '2027-01-02', except: {} }, '.except: applies only to windows that recur'],
  [{ during, except: { dates: ['01/02/2027'] } }, '.except.dates[0]: "01/02/2027" is not a date'],
  [{ during, except: { calendar: 'a.ics' } }, '.except.calendar: names a file, which only the kubetide command reads'],
  [{ during, awake: false }, ': asks for nothing'],
  [{ during, atLeast: '2x', atMost: '150%' }, '.atLeast: is above atMost'],
  [{ during, min: 5, max: 4 }, '.min: is above max'],
  [{ during, min: 0 }, '.min: cannot be 0'],
  [{ during, max: '0%' }, '.max: cannot be 0'],
  [{ during, atMost: 1, raiseMax: true }, '.raiseMax: needs atLeast'],
  [{ during, atMost: 1, awake: true }, '.atMost: cannot go with awake'],
  [{ during, atMost: 0, lead: '5m' }, '.lead: opens a floor early'],
  [{ during, lead: '8d' }, '.lead: must be at most 7 days'],
  [{ during, lead: '1h', ramp: { steps: 101 } }, '.ramp.steps: must be at most 100'],
  [{ during, ramp: { steps: 2 } }, '.ramp: needs lead'],
  [{ during, lead: '2s', ramp: { steps: 3 } }, '.ramp: has steps shorter than a second'],
])('window %j is refused', (window, message) => {
  expect(() => parsePolicy(manifestWith([window]))).toThrow(`spec.windows[0]${message}`);
});

test.each([
  { namespace: '*' },
  { namespace: 'a', cluster: 'arn:aws:eks:eu-west-1:1:cluster/a', clientset: 'me@a', kind: 'deploy', name: 'web.v2' },
  { namespace: 'a', kind: 'Rollout', apiVersion: 'argoproj.io/v1alpha1', selector: 'a=b' },
  { clusters: ['dev-*'], namespaceSelector: 'env', kinds: ['rollouts.argoproj.io'], order: -1, allow: ['owned'] },
])('target %j is kept as it is', (target) => {
  expect(parsePolicy(manifestWith([{ during }], { targets: [target] })).spec.targets).toEqual([target]);
});

test.each([
  [{ namespace: undefined }, ': needs namespace'],
  [{ namespace: 'dev_*' }, '.namespace: must be a namespace'],
  [{ namespaceSelector: 'a' }, '.namespaceSelector: cannot go with namespace'],
  [{ clusters: ['a'], cluster: 'a' }, '.clusters: cannot go with cluster'],
  [{ name: 'web' }, '.name: needs kind'],
  [{ kind: 'deploy', name: '../web' }, '.name: must be a Kubernetes name'],
  [{ kind: 'deploy', name: 'web', selector: 'a' }, '.selector: cannot go with name'],
  [{ kind: 'deploy', kinds: ['sts'] }, '.kinds: cannot go with kind'],
  [{ apiVersion: 'apps/v1' }, '.apiVersion: needs kind'],
  [{ selector: '' }, '.selector: the label selector is empty'],
  [{ order: 0.5 }, '.order: must be a whole number'],
  [
    { allow: ['everything'] },
    '.allow[0]: must be one of system-namespaces, owned, volume-loss, unfinished-rollout, irreversible.',
  ],
  [
    { allow: ['volumeloss'] },
    '.allow[0]: must be one of system-namespaces, owned, volume-loss, unfinished-rollout, irreversible. Did you mean "volume-loss"?',
  ],
  [{ kinds: [] }, '.kinds: must have at least 1 item'],
])('target %j is refused', (target, message) => {
  const manifest = manifestWith([{ during }], { targets: [{ namespace: 'a', ...target }] });
  expect(() => parsePolicy(manifest)).toThrow(`spec.targets[0]${message}`);
});

test.each([
  [{ windows: [] }, 'spec.windows: needs a window'],
  [{ windows: Array(2).fill({ name: 'a', during, min: 1 }) }, 'spec.windows[1].name: another window is named "a"'],
  [{ windows: manifestWith(Array(101).fill({ during })).spec.windows }, 'has more than 100 windows'],
  [{ targets: Array(501).fill({ namespace: 'a' }) }, 'has more than 500 targets'],
  [{ except: { dates: Array(5001).fill('2027-01-01') } }, 'has more than 5000 dates'],
  [{ targets: Array(10).fill({ namespace: 'a', clusters: Array(100).fill('c'.repeat(500)) }) }, 'larger than 256 KiB'],
  [{ timeZone: undefined }, 'spec.timeZone: is required'],
])('spec %# is refused', (spec, message) =>
  expect(() => parsePolicy(manifestWith([{ during }], spec))).toThrow(message),
);

test('deploy/policy.schema.json is up to date: `npm run schema` writes it', () => {
  expect(JSON.parse(readFileSync('deploy/policy.schema.json', 'utf8'))).toEqual(policyJsonSchema());
});

test('editors get a description of every field', () => {
  const undescribed = [];
  JSON.stringify(policyJsonSchema(), (key, value) => {
    if (key === 'properties') undescribed.push(...Object.keys(value).filter((name) => !value[name].description));
    return value;
  });
  expect(undescribed).toEqual([]);
});
