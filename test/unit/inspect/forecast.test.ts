// What plan and explain predict is compared with the passes that the workflows then make, minute by minute.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { calendarAt } from '../../../src/domain/calendar/calendar.ts';
import { changeClaim } from '../../../src/domain/changes/change.ts';
import { groupsOf } from '../../../src/domain/holds/group.ts';
import { formatLedger } from '../../../src/domain/holds/ledger-format.ts';
import { planPass } from '../../../src/domain/holds/pass.ts';
import { toSizes } from '../../../src/domain/holds/results.ts';
import { nextSizeChange } from '../../../src/domain/inspect/forecast.ts';
import { inspectGroup } from '../../../src/domain/inspect/inspection.ts';
import { holdsOfWindows, project } from '../../../src/domain/inspect/projection.ts';
import { parsePolicy } from '../../../src/domain/policies/schema.ts';
import { policyClaim } from '../../../src/domain/policies/state.ts';
import { withEarlyStarts } from '../../../src/domain/readiness/leads.ts';
import { autoRisesAt } from '../../../src/domain/readiness/rises.ts';
import { settingsSchema } from '../../../src/domain/settings.ts';
import { NOW, objectOf } from '../holds/model.ts';

const MINUTES = 12;
const RULE = { namespace: 'shop', kinds: ['Deployment'] };
const limits = settingsSchema.parse({ maxReplicas: 25 });
const instant = (minute: number) => NOW + minute * 60_000;
const iso = (minute: number) => new Date(instant(minute)).toISOString();

/** One workload, perhaps with a scaler that keeps it within its bounds. */
class Cluster {
  objects;

  constructor({ replicas, scaler, traits, wakeUntil }) {
    const annotation = wakeUntil && { wakeUntil: { text: iso(wakeUntil), setAt: NOW } };
    const workload = objectOf(
      'workload',
      { replicas },
      { ...traits, ...annotation, pods: { ready: 1, total: 1, observed: true } },
    );
    const scales = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    this.objects = scaler ? [workload, objectOf(scaler, { min: 2, max: 9 }, { uid: 's', scales })] : [workload];
  }

  get group() {
    return groupsOf(this.objects).get('u')!;
  }

  get size() {
    const [{ values: own }, { values: bounds } = { values: undefined }] = this.objects;
    const replicas =
      bounds && own.replicas > 0 ? Math.min(bounds.max, Math.max(bounds.min, own.replicas)) : own.replicas;
    return toSizes({ ...bounds, replicas });
  }

  pass(claim, now: number) {
    for (let steps = 0; steps < 16; steps++) {
      const candidates = [{ rule: RULE, objects: this.objects.slice(0, 1) }];
      const snapshot = { context: 'c', objects: this.objects, candidates, namespaces: new Map(), gaps: [] };
      const [task] = planPass(snapshot, claim, { install: 'default', limits, now, waits: {} }).tasks;
      const due = task.plan.members.filter(({ step }) => step !== undefined);
      if (due.length === 0) return;
      for (const { object, step } of due) {
        const marks = step.type === 'write' ? formatLedger(object, step.ledger) : undefined;
        const values = marks ? step.ledger.written : object.values;
        const labels = marks ? { 'kubetide.dev/held': marks.label } : {};
        this.objects = this.objects.map((one) =>
          one === object ? { ...one, values, labels, ledgerText: marks?.annotation } : one,
        );
      }
    }
    throw new Error('the steps do not come to an end');
  }
}

const minute = fc.integer({ min: 1, max: MINUTES });
const size = fc.oneof(fc.integer({ min: 1, max: 20 }), fc.constantFrom('2x', '9x'));
const ask = fc.oneof(
  fc.record({ atLeast: size, raiseMax: fc.constant(true) }, { requiredKeys: ['atLeast'] }),
  fc.record({ atMost: fc.constantFrom(0, 0, 3, '50%') }),
  fc.record({ max: fc.integer({ min: 1, max: 20 }) }),
  fc.constant({ awake: true }),
);
const policies = fc
  .array(fc.tuple(ask, fc.integer({ min: -2, max: 6 }), fc.integer({ min: 3, max: 6 })), { minLength: 1, maxLength: 3 })
  .map((windows) =>
    parsePolicy({
      apiVersion: 'kubetide.dev/v1',
      kind: 'ScalingPolicy',
      metadata: { name: 'p' },
      spec: {
        timeZone: 'UTC',
        maxWake: '5m',
        targets: [{ namespace: 'shop' }],
        windows: windows.map(([asked, from, length], index) => ({
          name: `w${index}`,
          from: iso(from),
          until: iso(from + length),
          ...asked,
          ...(length % 2 === 1 && !('max' in asked) && { lead: 'auto' }),
        })),
      },
    }),
  );
const starts = fc.record({
  replicas: fc.integer({ min: 2, max: 9 }),
  scaler: fc.constantFrom(undefined, 'hpa', 'scaledObject'),
  traits: fc.constantFrom({}, {}, {}, { hasOldPods: true }),
  wakeUntil: fc.option(minute, { nil: undefined }),
});
const changes = fc.record({
  ask: fc.oneof(
    fc.constant({ awake: true }),
    fc.nat(12).map((count) => ({ resize: { min: count, max: count } })),
  ),
  until: minute.map(instant),
});

const claimAt = (policy, now: number) =>
  policyClaim(
    'policy/p',
    { policy, applied: { at: iso(-9) } },
    { ...calendarAt(policy.spec, now), next: null },
    [RULE],
    { now },
  );

/** Each window with `lead: auto` starts another number of minutes early. */
const LEADS = [0, 1, 2].map((index) => ({ namespace: 'shop', window: `w${index}`, lead: (index + 1) * 60_000 }));
const withLeads = (claim, { spec }, now: number) =>
  withEarlyStarts(claim, autoRisesAt(spec, calendarAt(spec, now).open, now), LEADS);

/** A paused ScaledObject is shown without its bounds, which then decide nothing. */
const shown = (size) => JSON.stringify(size.pausedReplicas ?? size);

test('explain names the next change that then happens', () => {
  let predicted = 0;
  const property = fc.property(starts, policies, fc.option(changes, { nil: undefined }), (start, policy, hold) => {
    const cluster = new Cluster(start);
    const change = hold && { type: hold.ask.awake ? 'wake' : 'scaleTarget', rule: RULE, hold };
    const sizes = [];
    const forecasts = [];
    for (let at = 0; at <= MINUTES + 1; at++) {
      const now = instant(at);
      cluster.pass(withLeads(claimAt(policy, now), policy, now), now);
      if (change)
        cluster.pass(
          changeClaim('change', change, NOW, at > 0, now < hold.until ? undefined : { how: 'expired' }),
          now,
        );
      sizes.push(cluster.size);
      const live = { group: cluster.group, install: 'default', limits, duringRollout: [] };
      forecasts.push(nextSizeChange(live, [{ id: 'policy/p', spec: policy.spec, leads: LEADS }], now));
    }
    for (const [at, forecast] of forecasts.entries()) {
      const next = sizes.findIndex((later, index) => index > at && shown(later) !== shown(sizes[at]));
      expect(forecast && { at: forecast.at, size: forecast.size }).toEqual(
        next < 0 ? null : { at: iso(next), size: sizes[next] },
      );
      predicted += Number(next >= 0);
    }
  });
  fc.assert(property, { seed: 5, numRuns: 120 });
  expect(predicted).toBeGreaterThan(200);
});

test('plan gives the size that the open windows then bring', () => {
  const property = fc.property(starts, policies, (start, policy) => {
    const cluster = new Cluster({ ...start, wakeUntil: undefined });
    const sizing = {
      ...inspectGroup('c', cluster.group, cluster.objects[0], NOW).sizing,
      maxReplicas: limits.maxReplicas,
    };
    for (let at = 0; at <= MINUTES; at++) {
      cluster.pass(claimAt(policy, instant(at)), instant(at));
      const { replicas, ...planned } = toSizes(
        project(sizing, holdsOfWindows(calendarAt(policy.spec, instant(at)).open)).values,
      );
      // Under a scaler only zero is kubetide's to decide.
      const comparable = (count) => (start.scaler ? count === 0 : count);
      expect({ ...planned, replicas: comparable(replicas) }).toEqual({
        ...cluster.size,
        replicas: comparable(cluster.size.replicas),
      });
    }
  });
  fc.assert(property, { seed: 6, numRuns: 120 });
});
