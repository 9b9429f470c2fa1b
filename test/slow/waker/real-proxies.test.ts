import { expect, test } from 'vitest';
import { runInOwnNetwork } from '../../support/waker/own-network.ts';

test('a connection wakes the environment through the real kube-proxy and Traefik', { timeout: 600_000 }, async () => {
  expect(await runInOwnNetwork(new URL('scenario.ts', import.meta.url))).toEqual([
    'a probe wakes nothing',
    'a browser gets the page',
    'a killed waker leaves the slices',
    'every protocol is held, and then answered',
    'no request is lost in the hand-back, or sent twice',
    'there was one Wake, in the verified name of the wakers',
    'an enforced ceiling stays once maxWake is used up',
    'the worker removes the slices when every waker is dead',
  ]);
});
