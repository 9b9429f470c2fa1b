// The waker's handling of real connections on loopback, with the cluster's state given by hand.
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { MINUTE } from '../../../src/domain/duration.ts';
import { SILENT } from '../../../src/domain/log.ts';
import { DEFAULT_LIMITS, TIMES } from '../../../src/domain/waker/limits.ts';
import { freePort } from '../../../src/sandbox/process/ports.ts';
import { Entrances } from '../../../src/servers/waker/entrances.ts';
import { Listeners } from '../../../src/servers/waker/listeners.ts';
import { WakePlacer } from '../../../src/servers/waker/wake-placer.ts';
import { ask, BROWSER, dial, greeterProgram, nextText, webProgram } from '../../support/waker/callers.ts';
import { asleep, awake, service, slice, SLEEP, stateOf } from './objects.ts';

const PATIENT = { timeout: 20_000, interval: 10 };
const HOST = '127.0.0.1';

function newWaker(limits = {}) {
  const [started, extended, held, states] = [[], [], new Set(), new Map()];
  const wakes = { start: async (request) => void started.push(request), extend: async (id) => void extended.push(id) };
  const commons = { limits: { ...DEFAULT_LIMITS, ...limits }, held, placer: new WakePlacer(wakes, SILENT) };
  const entrances = new Entrances({ ...commons, route: (address) => address, count: () => {} });
  const listeners = new Listeners([HOST], { first: 11_000, last: 11_999 }, SILENT);
  onTestFinished(() => {
    listeners.close();
    entrances.close();
  });
  const set = (uid: string, objects: object, now = Date.now()) =>
    entrances.update(states.set(uid, stateOf({ services: [service({ uid })], ...objects })), now);
  const open = (uid: string) => {
    set(uid, { workloads: [asleep()] });
    return listeners.openAny(entrances.doorTo(states.get(uid), 'main', Date.now()), new Set(), Date.now());
  };
  const untilHeld = (count: number) => expect.poll(() => held.size, PATIENT).toBe(count);
  return { started, extended, listeners, set, open, untilHeld };
}

const servedAt = (port: number, workload = awake()) => ({
  workloads: [workload],
  slices: [slice({ [HOST]: 'ready' }, { ports: [{ name: 'main', port }] })],
});

async function serve(program, port = 0) {
  await once(program.listen(port, HOST), 'listening');
  onTestFinished(() => void program.close());
  return program.address().port as number;
}

test('a flood is refused past its limits, causes one wake, and delays no other Service', async () => {
  const { started, set, open, untilHeld } = newWaker({ maxHeld: 7, maxHeldPerService: 5 });
  const [flooded, other] = [await open('a'), await open('b')];
  const post = (port: number) => ask({ port, method: 'POST' }).then(({ status }) => status);
  const flood = Array.from({ length: 5 }, () => post(flooded));
  await untilHeld(5);
  expect(await Promise.all(Array.from({ length: 50 }, () => post(flooded)))).toEqual(Array(50).fill(503));
  const others = [post(other), post(other)];
  await untilHeld(7);
  expect(await post(other)).toBe(503);
  expect(new Set(started.map(({ namespace, reason }) => [namespace, reason].join())).size).toBe(1);
  expect(started.length).toBeLessThanOrEqual(2);

  const pod = servedAt(await serve(webProgram()));
  set('b', pod);
  expect(await Promise.all(others)).toEqual([200, 200]);
  set('a', pod);
  expect(await Promise.all(flood)).toEqual(Array(5).fill(200));
  await untilHeld(0);
});

test('a POST waits for a pod that refuses at first, and one that was given up is never delivered', async () => {
  const { set, open, untilHeld } = newWaker();
  const port = await open('a');
  const impatient = await dial(port);
  impatient.write('POST /given-up HTTP/1.1\r\nHost: web\r\nContent-Length: 0\r\n\r\n');
  const answer = ask({ port, method: 'POST', path: '/kept', body: 'x'.repeat(3_000_000) });
  await untilHeld(2);
  impatient.destroy();
  await untilHeld(1);
  const [podPort, seen] = [await freePort(), []];
  set('a', servedAt(podPort));
  await new Promise((resolve) => setTimeout(resolve, 50));
  await serve(webProgram(seen), podPort);
  expect((await answer).body).toBe('POST /kept 3000000');
  expect(seen).toEqual(['POST /kept 3000000']);
});

test('a caller that has finished sending still gets its answer', async () => {
  const { started, set, open } = newWaker();
  const socket = await dial(await open('a'));
  socket.end('\0one message');
  await expect.poll(() => started.length, PATIENT).toBe(1);
  set('a', servedAt(await serve(greeterProgram())));
  expect(await text(socket)).toBe('220 ready\r\n\0one message');
});

test('a large head, a long wait, a wake that never shows and a pod that never comes are each told apart', async () => {
  const { set, open, started } = newWaker({ maxWait: MINUTE });
  const port = await open('a');
  expect((await ask({ port, headers: { cookie: 'x'.repeat(40_000) } })).status).toBe(431);
  const unheard = ask({ port });
  await expect.poll(() => started.length, PATIENT).toBe(1);
  set('a', { workloads: [asleep()] }, Date.now() + TIMES.wakeStart);
  expect((await unheard).body).toContain('did not go through');

  set('a', { workloads: [awake({ ready: 0 })] }, Date.now() - MINUTE);
  expect((await ask({ port, headers: BROWSER })).body).toMatch(/Could not wake shop.*not become ready.*0 of 1 ready/s);
  const hasty = newWaker({ maxWait: 300 });
  const waiting = ask({ port: await hasty.open('b') });
  const rounds = setInterval(() => hasty.set('b', { workloads: [awake({ ready: 0 })] }), 50);
  expect((await waiting.finally(() => clearInterval(rounds))).body).toContain('not become ready in time');
});

test("the namespace's own pods neither wake it as they stop, nor keep it awake", async () => {
  const { started, extended, set, open } = newWaker();
  const port = await open('a');
  set('a', { workloads: [asleep()], slices: [slice({ [HOST]: 'terminating' }, { service: 'api' })] });
  expect([(await ask({ port })).status, started]).toEqual([503, []]);

  // The caller and the pod both have the address of loopback.
  const wake = { workflow: 'wake/shop/connect-1', since: Date.now(), until: Date.now() + MINUTE / 2 };
  const woken = servedAt(await serve(greeterProgram()), awake({ sleep: SLEEP, wake }));
  set('a', woken);
  expect(await nextText(await dial(port))).toBe('220 ready\r\n');
  set('a', woken);
  expect(extended).toEqual([]);
  set('a', { ...woken, slices: [slice({ '192.0.2.9': 'ready' })] });
  expect(extended).toEqual([wake.workflow]);
});

test('a port refuses new connections a minute after its hand-back, and the old ones go on', async () => {
  const { listeners, set, open } = newWaker();
  const before = Date.now();
  const port = await open('a');
  set('a', servedAt(await serve(greeterProgram())));
  listeners.closeUnneeded(before + MINUTE - 1);
  const socket = await dial(port);
  expect(await nextText(socket)).toBe('220 ready\r\n');
  listeners.closeUnneeded(Date.now() + MINUTE);
  await expect(dial(port)).rejects.toThrow('ECONNREFUSED');
  socket.write('still here');
  expect(await nextText(socket)).toBe('still here');
  expect(await listeners.keepOpen(port, { owner: 'another', accept: () => {} }, Date.now() + 2 * MINUTE)).toBe(false);
});
