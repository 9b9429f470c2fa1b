import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { calendarAt } from '../../../src/domain/calendar/calendar.ts';
import { earlyClaims, nextEarlyStart } from '../../../src/domain/holds/early-start.ts';
import { parsePolicy } from '../../../src/domain/policies/schema.ts';
import { policyClaim } from '../../../src/domain/policies/state.ts';
import { estimateStartUp } from '../../../src/domain/readiness/estimate.ts';
import { leadFrom, withEarlyStarts, withTime, type StartUp } from '../../../src/domain/readiness/leads.ts';
import { autoRisesAt, risesOf, risesOnApplying } from '../../../src/domain/readiness/rises.ts';
import { policy } from '../../support/holds.ts';

const MINUTE = 60_000;
const WHERE = { window: 'night', namespace: 'shop' };
const leadAfter = (times: number[], maxLead = Infinity) => leadFrom('c', { ...WHERE, times, measuredAt: 1 }, maxLead);
const parsed = (windows: object[], spec = {}) => parsePolicy(policy('p', [{ namespace: 'shop' }], windows, spec));
const at = (time: string) => Date.parse(`2027-01-04T${time}Z`);
const NIGHT = { name: 'night', outside: 'Mon-Fri 08:00-20:00', atMost: 0, lead: 'auto' };
const LUNCH = { name: 'lunch', during: 'Mon-Fri 12:00-14:00', atLeast: 9, max: 20, lead: 'auto' };

describe('the lead', () => {
  test.each([
    ['one time', [100], 135],
    ['steady times', [100, 104, 98], 135],
    ['a slow one among them', [100, 160, 100], 184],
    ['a bad morning, the morning after', [100, 100, 900], 1035],
    ['a bad morning, a day later', [100, 100, 900, 100], 135],
    ['a first morning that was bad', [900, 100], 135],
    ['a release that starts more slowly', [100, 100, 100, 300, 300], 345],
  ])('%s', (_, times, lead) => expect(leadAfter(times).lead).toBe(lead));

  test('has a margin of at most half a time that was seen, covers the latest, and keeps to maxLead', () => {
    const times = fc.array(fc.integer({ min: 10, max: 1e6 }), { minLength: 1, maxLength: 5 });
    const property = fc.property(times, fc.integer({ min: 1, max: 2e6 }), (seen, maxLead) => {
      const { lead, takes, capped } = leadAfter(seen, maxLead);
      expect(seen).toContain(takes);
      expect(lead).toBeLessThanOrEqual(Math.min(1.5 * takes, maxLead));
      expect(lead).toBeGreaterThanOrEqual(capped ? maxLead : seen.at(-1)!);
    });
    fc.assert(property, { seed: 1 });
  });

  test('is in time in 19 rises of 20, and not wasteful, when each varies by a third either way', () => {
    const times = fc.sample(fc.noBias(fc.integer({ min: 667, max: 1333 })), { seed: 2, numRuns: 2000 });
    let known: StartUp[] = [{ ...WHERE, times: [1000] }];
    const ratios = times.map((time, dueAt) => {
      const { lead } = leadFrom('c', known[0]!, Infinity);
      known = withTime(known, { ...WHERE, dueAt }, time);
      return lead / time;
    });
    expect(ratios.filter((ratio) => ratio >= 1).length / ratios.length).toBeGreaterThanOrEqual(0.95);
    expect(ratios.toSorted((a, b) => a - b)[1000]).toBeLessThanOrEqual(1.5);
  });

  test('a measured time replaces an estimate, and a later time of the same rise replaces that', () => {
    const first = withTime([{ ...WHERE, times: [50] }], { ...WHERE, dueAt: 1 }, 10);
    const corrected = withTime(first, { ...WHERE, dueAt: 1 }, 20);
    expect(withTime(corrected, { ...WHERE, dueAt: 2 }, 30)).toEqual([{ ...WHERE, times: [20, 30], measuredAt: 2 }]);
  });
});

describe('the first estimate', () => {
  const starter = (minutes: Array<number | undefined>, more = {}) => ({
    pods: minutes.map((time) => ({ labels: {}, startUp: time && time * MINUTE })),
    inSequence: 1,
    ...more,
  });
  test.each([
    ['the slowest workload', [starter([1]), starter([3])], 3],
    ['the median pod', [starter([1, 2, 40])], 2],
    ['orders add up', [starter([2], { rank: 1 }), starter([1], { rank: 1 }), starter([3], { rank: 2 })], 5],
    ['an order is waited for until its timeout', [starter([8], { rank: 1 }), starter([4], { rank: 2 })], 9],
    ['pods that start in sequence', [starter([2], { inSequence: 3 })], 6],
    ['a pod that lost its readiness for a while', [starter([600, 2])], 2],
    ['no pod that tells', [starter([undefined]), starter([])], undefined],
  ])('%s', (_, starters, minutes) => expect(estimateStartUp(starters, 5 * MINUTE)).toBe(minutes && minutes * MINUTE));
});

describe('rises', () => {
  test('are the next opening of each floor and the next closing of each ceiling', () => {
    const { spec } = parsed([NIGHT, { ...LUNCH, lead: '15m' }, { name: 'wide', during: 'Mon 09:00-10:00', max: 9 }]);
    expect(risesOf(spec, at('03:00'))).toMatchObject([
      { window: 'night', dueAt: at('08:00'), endsAt: at('20:00'), lead: 'auto' },
      { window: 'lunch', dueAt: at('12:00'), endsAt: at('14:00'), lead: 15 * MINUTE },
    ]);
    expect(risesOnApplying(spec, at('13:00'))).toMatchObject([{ window: 'lunch', dueAt: at('13:00'), lead: 0 }]);
    expect(risesOnApplying(spec, at('11:50'))).toEqual([]);
  });

  const holdsAt = (time: string) => {
    const state = { policy: parsed([NIGHT, LUNCH]), applied: { at: '' } };
    const [{ spec }, now] = [state.policy, at(time)];
    const { open, nextChange } = calendarAt(spec, now);
    const onTime = policyClaim('policy/p', state, { open, next: { at: nextChange } }, [{ kinds: [] }], { now });
    const leads = [
      { namespace: 'slow', window: 'night', lead: 20 * MINUTE },
      { namespace: 'quick', window: 'night', lead: MINUTE },
      { namespace: 'slow', window: 'lunch', lead: 5 * MINUTE },
    ];
    const claim = withEarlyStarts(onTime, autoRisesAt(spec, open, now), leads);
    const asksIn = (namespace: string) => (earlyClaims(claim, now).get(namespace) ?? claim).holds.map(({ ask }) => ask);
    return { slow: asksIn('slow'), quick: asksIn('quick'), next: nextEarlyStart(claim, now) };
  };
  const [ASLEEP, FULL] = [[{ atMost: 0 }], [{ atLeast: 9, max: 20 }]];
  test.each([
    ['07:39', { slow: ASLEEP, quick: ASLEEP, next: at('07:40') }],
    ['07:40', { slow: [], quick: ASLEEP, next: at('07:59') }],
    ['07:59', { slow: [], quick: [], next: Infinity }],
    ['08:00', { slow: [], quick: [], next: at('11:55') }],
    ['11:55', { slow: [{ atLeast: 9 }], quick: [], next: Infinity }],
    ['12:00', { slow: FULL, quick: FULL, next: Infinity }],
    ['19:59', { slow: [], quick: [], next: Infinity }],
  ])('start early in each namespace by its own lead: %s', (time, expected) => expect(holdsAt(time)).toEqual(expected));
});

describe('the schema', () => {
  test('takes auto however it is typed', () => {
    expect(parsed([{ ...NIGHT, lead: ' Auto ' }]).spec.windows[0]!.lead).toBe('auto');
  });

  test.each([
    [[{ ...LUNCH, ramp: { steps: 3 } }], {}, 'ramp: needs a lead of a fixed length'],
    [[{ ...LUNCH, atLeast: undefined }], {}, 'lead: needs atLeast, atMost or awake'],
    [[{ ...NIGHT, lead: '5m' }], {}, 'To end a sleep early, use lead: auto'],
    [[NIGHT], { maxLead: '8d' }, 'spec.maxLead: must be at most 7 days'],
    [[NIGHT], { maxLead: 'soon' }, 'spec.maxLead: "soon" is not a duration'],
    [[NIGHT], { notify: 'https://hooks.example.com/x' }, 'and not an address'],
  ])('refuses %j %j', (windows, spec, message) => expect(() => parsed(windows, spec)).toThrow(message));
});
