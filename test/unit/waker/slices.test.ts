import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MINUTE, SECOND } from '../../../src/domain/duration.ts';
import { parseSelector } from '../../../src/domain/selector.ts';
import { Announcements } from '../../../src/domain/waker/announcements.ts';
import { TIMES } from '../../../src/domain/waker/limits.ts';
import { Liveness } from '../../../src/domain/waker/members.ts';
import { formatPorts, parsePorts, PortTable } from '../../../src/domain/waker/ports.ts';
import { fits, wakersToList } from '../../../src/domain/waker/slice-plan.ts';
import { asleep, awake, service, slice, stateOf } from './objects.ts';

const READY = [slice({ '192.0.2.9': 'ready' })];
const canary = awake({ uid: 'c', name: 'canary' });

describe('the verdict on a Service', () => {
  test.for([
    ['asleep', [asleep()], [], 'divert', 0],
    ['asleep, with a pod that is terminating', [asleep()], [slice({ '192.0.2.9': 'terminating' })], 'divert', 0],
    ['just stopped, and its pods still listed', [asleep({ isDraining: true })], READY, 'divert', 0],
    ['asleep under a policy without wakeOnConnect', [asleep({ sleep: undefined })], [], 'direct', 0],
    ['starting', [awake({ ready: 0 })], [slice({ '192.0.2.9': 'unready' })], 'starting', 0],
    ['Ready before its status says so', [awake({ ready: 0 })], READY, 'direct', 1],
    ['Ready before its endpoints say so', [awake()], [], 'unconfirmed', 0],
    ['awake', [awake()], READY, 'direct', 1],
    ['asleep beside a workload that serves', [asleep(), canary], READY, 'direct', 1],
    ['asleep beside a broken workload', [asleep(), { ...canary, ready: 0 }], [], 'divert', 0],
    ['asleep beside pods of no workload', [asleep()], READY, 'unconfirmed', 1],
    ['asleep behind our own slice', [asleep()], [slice({ '192.0.2.1': 'ready' }, { ours: {} })], 'divert', 0],
    ['without a workload', [], [], 'direct', 0],
  ] as const)('%s', ([, workloads, slices, verdict, backends]) => {
    const state = stateOf({ workloads, slices });
    expect([state.verdict, state.backends.length]).toEqual([verdict, backends]);
  });

  test('one that is about to stop is diverted, and its pods still serve', () => {
    expect(stateOf({ workloads: [awake()], slices: READY }, ['w'])).toMatchObject({
      verdict: 'divert',
      backends: [{}],
    });
  });

  test.for([{ families: [] }, { ports: [] }, { selector: {} }])('there is none with %j', (more) => {
    expect(stateOf({ services: [service(more)], workloads: [asleep()] })).toBeUndefined();
  });

  const db = { kind: 'StatefulSet', name: 'db' };
  test.for([
    [{ selector: { app: 'web', tier: 'back' } }, {}, false],
    [{ selector: { app: 'web', 'rollouts-pod-template-hash': 'abc' } }, {}, true],
    [{ selector: { 'statefulset.kubernetes.io/pod-name': 'db-0' } }, db, true],
    [{ selector: { 'statefulset.kubernetes.io/pod-name': 'db-old-0' } }, db, false],
    [{ owners: ['w'] }, { podLabels: undefined }, true],
    [{}, { podLabels: undefined }, false],
    [{}, { namespace: 'other' }, false],
  ] as const)('with %j, a workload with %j is behind it: %s', ([ofService, ofWorkload, isBehind]) => {
    const { behind } = stateOf({ services: [service(ofService)], workloads: [asleep(ofWorkload)] });
    expect(behind.length > 0).toBe(isBehind);
  });

  test.for([
    [[], {}, {}, 'direct'],
    [parseSelector('tier=front'), {}, {}, 'direct'],
    [parseSelector('tier notin (back)'), {}, {}, 'direct'],
    [parseSelector('statefulset.kubernetes.io/pod-name=web-0'), {}, {}, 'direct'],
    [parseSelector('tier=back'), {}, {}, 'divert'],
    [parseSelector('tier=back'), { owners: ['w'] }, { podLabels: undefined }, 'direct'],
    [[], { isOptedIn: true }, {}, 'divert'],
  ] as const)('under a NetworkPolicy for %j, with %j and %j: %s', ([podSelector, ofService, ofWorkload, verdict]) => {
    const policies = [{ namespace: 'shop', name: 'guard', podSelector }];
    expect(stateOf({ policies, services: [service(ofService)], workloads: [asleep(ofWorkload)] }).verdict).toBe(
      verdict,
    );
  });
});

describe('what a waker does to a slice', () => {
  const facts = { own: 'me', alive: new Set(['me', 'peer']), isLeader: false, isListening: true, isObsolete: false };
  test.for([
    [['peer'], {}, ['peer', 'me']],
    [['peer'], { isListening: false }, ['peer']],
    [['peer'], { alive: new Set(['peer']) }, ['peer']],
    [['me', 'peer'], { isListening: false }, ['peer']],
    [['me'], { isLeader: true }, ['me']],
    [['dead', 'me'], {}, ['dead', 'me']],
    [['dead', 'me'], { isLeader: true }, ['me']],
    [['dead'], { isLeader: true, isListening: false }, []],
    [['peer'], { isObsolete: true }, ['peer']],
    [['me', 'peer'], { isObsolete: true, isLeader: true }, []],
  ] as const)('%j with %j becomes %j', ([listed, more, wanted]) => {
    const ours = slice(Object.fromEntries(listed.map((address) => [address, 'ready'])));
    expect(wakersToList(ours, { ...facts, ...more })).toEqual(wanted);
  });

  test('it no longer fits a Service that was replaced, or has other ports', () => {
    const ours = slice({}, { ours: { serviceUid: 's' } });
    const others = [{}, { uid: 'new' }, { ports: [{ name: 'web' }] }, { ports: [{ name: 'main' }, { name: 'more' }] }];
    expect(others.map((more) => fits(ours, service(more)))).toEqual([true, false, false, false]);
  });
});

describe('ports', () => {
  test('none passes to another owner before it has rested', () => {
    const step = fc.record({
      action: fc.constantFrom('assign', 'claim', 'release'),
      owner: fc.constantFrom('a', 'b', 'c', 'd'),
      port: fc.integer({ min: 1, max: 3 }),
      wait: fc.constantFrom(0, MINUTE, TIMES.portRest - 1, TIMES.portRest),
    });
    const property = fc.property(fc.array(step, { size: 'medium' }), (steps) => {
      const table = new PortTable({ first: 1, last: 3 });
      const last = new Map<number, { owner: string; closedAt: number }>();
      let now = 0;
      for (const { action, owner, port, wait } of steps) {
        now += wait;
        if (action === 'release') {
          if (last.get(port)?.closedAt !== Infinity) continue;
          table.release(port, now);
          last.get(port).closedAt = now;
          continue;
        }
        const given = action === 'assign' ? table.assign(owner, new Set(), now) : table.claim(port, owner, now) && port;
        if (!given) continue;
        const earlier = last.get(given);
        if (earlier && earlier.owner !== owner) expect(now - earlier.closedAt).toBeGreaterThanOrEqual(TIMES.portRest);
        last.set(given, { owner, closedAt: Infinity });
      }
    });
    fc.assert(property, { seed: 20, numRuns: 500 });
  });

  test("an owner gets its own back, and nobody gets another waker's or an earlier run's", () => {
    const table = new PortTable({ first: 1, last: 3 });
    table.setAside(1, 0);
    expect(table.assign('a', new Set([2]), 0)).toBe(3);
    table.release(3, 0);
    expect([table.assign('b', new Set([2]), 1), table.assign('a', new Set([2, 3]), 1)]).toEqual([undefined, 3]);
    expect(table.assign('b', new Set([2]), TIMES.portOpen + TIMES.portRest)).toBe(1);
  });

  test('they survive the Lease', () => {
    const ports = fc.uniqueArray(fc.integer({ min: 1, max: 40 }));
    const property = fc.property(ports, (list) => {
      expect(parsePorts(formatPorts(list))).toEqual(list.toSorted((a, b) => a - b));
    });
    fc.assert(property, { seed: 20 });
    expect(parsePorts('9-1,x,1-99999')).toEqual([]);
  });
});

describe('which wakers are alive', () => {
  const NOW = 60 * MINUTE;
  const member = (name: string, renewedAt: number, startedAt = 0) => ({
    uid: name,
    name,
    addresses: [name],
    startedAt,
    renewedAt,
  });
  const namesAt = (liveness: Liveness, members, now: number) => {
    liveness.observe(members, now);
    return liveness.alive(members, TIMES.deadToWakers, now).map(({ name }) => name);
  };

  test('one whose Lease changes, whatever its clock says, and the longest-serving leads', () => {
    const liveness = new Liveness();
    const [stuck, leaving] = [member('stuck', NOW, 1), { ...member('leaving', NOW), addresses: [] }];
    expect(namesAt(liveness, [member('late', 0, 2), stuck, leaving], NOW)).toEqual(['stuck']);
    expect(namesAt(liveness, [member('late', 2000, 2), stuck], NOW + 2 * SECOND)).toEqual(['stuck', 'late']);
    expect(namesAt(liveness, [member('late', 2000, 2), stuck], NOW + 7 * SECOND)).toEqual(['late']);
  });

  test('an outage of the API server kills none', () => {
    const liveness = new Liveness();
    namesAt(liveness, [member('a', NOW)], NOW);
    liveness.lostSight();
    expect(namesAt(liveness, [member('a', NOW)], NOW + 5 * MINUTE)).toEqual(['a']);
  });
});

test('a notice counts until its workloads have stopped, and is answered once their slices are there', () => {
  const announcements = new Announcements();
  const notice = { uid: 'n', workloads: ['w', 'never-stops'] };
  expect([...announcements.observe([notice], [awake()], 0)]).toEqual(['w', 'never-stops']);
  const lacking = [stateOf({ workloads: [awake()] })];
  expect(announcements.answered([notice], lacking, 1)).toEqual([]);
  expect(announcements.answered([notice], lacking, TIMES.noticeWait + 1)).toEqual([notice]);
  expect(announcements.answered([notice], [], 1)).toEqual([notice]);
  expect([...announcements.observe([], [asleep()], 2)]).toEqual(['never-stops']);
  announcements.observe([{ uid: 'again', workloads: ['never-stops'] }], [], 3);
  expect([...announcements.observe([], [awake()], TIMES.notice)]).toEqual([]);
});
