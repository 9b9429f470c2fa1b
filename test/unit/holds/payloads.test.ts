// What passes through Temporal when each cluster has as many objects as a selection may, with the longest names.
import { describe, expect, test } from 'vitest';
import { resultsOfPass, withUnready } from '../../../src/domain/changes/change.ts';
import { abridged, finalResult, firstResult, statusOf } from '../../../src/domain/changes/state.ts';
import { KubetideError } from '../../../src/domain/errors.ts';
import { claimOf } from '../../../src/domain/holds/claim.ts';
import { MAX_SELECTION, planPass } from '../../../src/domain/holds/pass.ts';
import { begin } from '../../../src/domain/holds/progress.ts';
import { reportPass } from '../../../src/domain/holds/report.ts';
import { NO_MEMORY, shareOf } from '../../../src/domain/holds/results.ts';
import { POLICY_LIMITS } from '../../../src/domain/policies/limits.ts';
import { policyStatus } from '../../../src/domain/policies/status.ts';
import { settingsSchema } from '../../../src/domain/settings.ts';
import { LATER, NOW, objectOf, owner } from './model.ts';

/** Temporal warns about a payload above the first, and refuses one above the second. */
const WARNING = 512 * 1024;
const LIMIT = 2 * 1024 * 1024;
/** A list of targets, and a little beside it. */
const RESULT = 265_000;

const ALL = { kinds: ['Deployment'] };
const CLUSTERS = Array.from({ length: 20 }, (_, index) => String(index).padEnd(100, 'c'));
/** As long as an API server's text gets. A webhook chooses the words, and each of these takes three bytes. */
const REFUSAL = new KubetideError('Forbidden', '禁'.repeat(600));

const objects = Array.from({ length: MAX_SELECTION }, (_, index) => {
  const name = String(index).padEnd(253, 'x');
  return objectOf(
    'workload',
    { replicas: 2 },
    {
      name,
      uid: name,
      namespace: String(index >> 1).padEnd(63, 'n'),
      labels: { tier: String(index % 2) },
      pods: { ready: 2, total: 2, observed: true },
    },
  );
});

const bytes = (value) => Buffer.byteLength(JSON.stringify(value));

/** Plans a pass, and returns what reports on it, given what became of each task. */
function planned(wishes) {
  const claim = claimOf({ owner: 'w', mode: 'place', ...wishes });
  const candidates = claim.targets.map((rule) => ({ rule, objects }));
  const context = { install: 'default', limits: settingsSchema.parse({}), now: NOW, waits: {} };
  const { tasks, problems, waits } = planPass({ objects, candidates, namespaces: new Map(), gaps: [] }, claim, context);
  const facts = { cluster: CLUSTERS[0], claim, owner: owner('w'), problems, gaps: [], memory: { ...NO_MEMORY, waits } };
  return (fateOf) =>
    reportPass({ ...facts, tasks: tasks.map((task, index) => ({ ...begin(task, owner('w')), ...fateOf(index) })) });
}

const inEachCluster = (report) =>
  CLUSTERS.map((cluster) => {
    const targets = report.targets.map((target) => ({ ...target, cluster }));
    return { ...report, cluster, settled: true, targets };
  });

test('a policy, with half of its targets waiting and the rest changed or refused', () => {
  const report = planned({
    targets: [0, 1].map((order) => ({ ...ALL, selector: `tier=${order}`, order })),
    holds: [{ id: 'nights', ask: { atMost: 0 }, until: LATER }],
    policy: { orderTimeout: 60_000, maxWake: 600_000, timeZone: 'UTC' },
  })((index) => [{}, { error: REFUSAL }, {}, { after: { replicas: 0 } }][index % 4]);
  expect(report).toMatchObject({ counts: { waiting: 12_500, failed: 6250, changed: 6250 }, truncated: true });
  expect(bytes(report)).toBeLessThan(WARNING);

  const largest = { metadata: { name: 'p' }, spec: 'x'.repeat(POLICY_LIMITS.jsonCharacters) };
  const state = { policy: largest, applied: {}, paused: { policy: largest, open: [] } };
  const progress = inEachCluster(report);
  const status = policyStatus(state, { open: [], next: null, problems: [] }, progress, NOW);
  expect(status.attention[0].error.message).toBe(REFUSAL.message);
  expect(bytes(status)).toBeLessThan(WARNING);

  const clusters = progress.map(({ cluster, memory }) => ({ cluster, memory: shareOf(memory, CLUSTERS.length) }));
  expect(shareOf(report.memory, 1)).toEqual(report.memory);
  expect(bytes(clusters)).toBeLessThan(RESULT);
  expect(bytes({ state, clusters })).toBeLessThan(LIMIT / 2);
});

describe('a resize', () => {
  const change = { type: 'scaleTarget', rule: ALL, hold: { ask: { resize: { min: 5, max: 5 } }, until: LATER } };
  const reportOn = planned({ targets: [ALL], holds: [{ id: 'w', ...change.hold }] });
  const changed = reportOn(() => ({ after: { replicas: 5 } }));

  test('that changes everything, and is then refused everywhere', () => {
    const refused = reportOn(() => ({ error: REFUSAL }));
    const tallies = inEachCluster(changed).map((pass) => ({
      cluster: pass.cluster,
      tally: resultsOfPass(pass.cluster, change, pass),
    }));
    const state = { change, since: NOW, tallies, extensions: [] };
    const latest = inEachCluster(refused);
    expect(firstResult('w', state)).toMatchObject({ counts: { changed: 20 * MAX_SELECTION }, truncated: true });

    const payloads = {
      changed,
      refused,
      applied: firstResult('w', state),
      status: statusOf('w', state, { isApplied: true, isFinished: false, latest }),
      result: finalResult('w', state, latest),
      carried: { ...abridged(state), clusters: latest.map(({ cluster, memory }) => ({ cluster, memory })) },
    };
    for (const [name, payload] of Object.entries(payloads)) expect.soft(bytes(payload), name).toBeLessThan(RESULT);
  });

  test('names a target that is not Ready in time, although the list was cut before it', () => {
    const { namespace, kind, name } = objects.at(-1);
    const tally = withUnready(CLUSTERS[0], changed, [{ namespace, kind, name, message: '0 of 5 pods are Ready' }]);
    expect(tally.counts).toMatchObject({ changed: MAX_SELECTION - 1, notReady: 1 });
    expect(tally.targets.filter(({ outcome }) => outcome === 'notReady')).toMatchObject([{ name }]);
  });
});
