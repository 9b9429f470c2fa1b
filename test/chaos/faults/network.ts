// Faults between a worker and the API server. A burst counts once, however many requests it hits, and not if none.
import type { IncomingMessage } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import type { Proxy, Fault as ProxyFault } from '../../support/proxy.ts';
import type { Fault, Scene } from '../scene.ts';

/** How long a burst waits for requests to hit. */
const BURST = 1000;
const SLOW_PATCH = 4000;

const isWatch = ({ url = '' }: IncomingMessage) => url.includes('watch=true');
const isNoEvent = ({ url = '' }: IncomingMessage) => !url.includes('/events');
const isWrite = (request: IncomingMessage) => request.method === 'PATCH' && isNoEvent(request);

/** Those between both workers and the cluster of this index. */
export function requestFaults(cluster: number): Record<string, Fault> {
  const proxiesOf = ({ stage }: Scene) => stage.workers.map(({ proxies }) => proxies[cluster]!);
  const answering =
    (status: number): Fault =>
    (scene, random) =>
      burst(proxiesOf(scene), status, random.int(1, 8), isNoEvent);
  return {
    'answered 401': answering(401),
    'answered 429': answering(429),
    'answered 500': answering(500),

    async 'reply to a successful write dropped'(scene, random) {
      let hasSucceeded = false;
      for (const proxy of proxiesOf(scene)) proxy.onDropped = (status) => (hasSucceeded ||= status === 200);
      await burst(proxiesOf(scene), 'drop-reply', random.int(1, 8), isWrite);
      // The last write is still on its way.
      await delay(150);
      return hasSucceeded;
    },
  };
}

export const WATCH_FAULTS: Record<string, Fault> = {
  'answered 410'(scene, random) {
    const proxy = random.pick(allProxies(scene));
    proxy.dropConnections();
    return burst([proxy], 410, random.int(1, 8), isWatch);
  },

  /** It is over at once: the time that a worker takes to notice counts as recovery. */
  'left silent': async (scene, random) => random.pick(allProxies(scene)).silenceWatches() > 0,
};

/** A patch that a worker has sent in time may land late, if the machine is so busy that the API server sits on it. */
export function noteSlowPatches(scene: Scene) {
  const note = (done: Promise<unknown>) => {
    const stall = { from: Date.now(), until: Infinity };
    const slow = setTimeout(() => scene.model.stalls.push(stall), SLOW_PATCH);
    void done.then(() => {
      clearTimeout(slow);
      stall.until = Date.now();
      if (stall.until - stall.from > SLOW_PATCH)
        scene.journal.note(`a patch took ${stall.until - stall.from} ms`, true);
    });
  };
  for (const proxy of allProxies(scene)) proxy.onPatch = note;
}

/** Strips the size from each patch that would wake a workload, and lets the rest of it through. */
export function sabotage(body: string) {
  const patch: unknown = JSON.parse(body);
  if (!Array.isArray(patch)) return body;
  const asleep = patch.find(({ op, path, value }) => op === 'test' && path.startsWith('/spec/') && value === 0);
  return JSON.stringify(patch.filter(({ op, path }) => op === 'test' || path !== asleep?.path));
}

const allProxies = ({ stage }: Scene) => stage.workers.flatMap(({ proxies }) => proxies);

type Rule = NonNullable<Proxy['fault']>;
const armed = new WeakMap<Proxy, Set<Rule>>();

async function burst(proxies: Proxy[], fault: ProxyFault, most: number, hits: (request: IncomingMessage) => boolean) {
  let left = most;
  let rule: Rule;
  const spent = new Promise<void>((resolve) => {
    rule = (request) => {
      if (left === 0 || !hits(request)) return undefined;
      if (--left === 0) resolve();
      return fault;
    };
  });
  for (const proxy of proxies) {
    const rules = armed.get(proxy) ?? new Set();
    armed.set(proxy, rules.add(rule!));
    proxy.fault = (request) => [...rules].reduce<ReturnType<Rule>>((found, next) => found ?? next(request), undefined);
  }
  await Promise.race([spent, delay(BURST)]);
  for (const proxy of proxies) armed.get(proxy)!.delete(rule!);
  return left < most;
}
