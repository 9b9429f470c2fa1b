// An observer keeps each interest until its reader waits, so a reader that never does would pile them up.
import { expect, test, vi } from 'vitest';
import { cachedSource } from '../../../src/kube/holds/source.ts';

const KIND = { apiVersion: 'apps/v1', kind: 'Deployment', plural: 'deployments', view: {}, heldView: {} };

/** The interests that a list and a read by name give their observer. */
async function interestsOf(reader) {
  const observer = { list: vi.fn(async () => []), get: vi.fn(async () => undefined) };
  const source = cachedSource({}, observer, reader);
  await source.list(KIND, { namespace: 'shop', selector: 'tier=web' });
  await source.list(KIND, { namespace: 'shop', name: 'web' });
  return [...observer.list.mock.calls.map((call) => call[2]), ...observer.get.mock.calls.map((call) => call[3])];
}

test.each([undefined, { workflow: 'policy/shop' }])(
  'a reader that never waits names no interest: %j',
  async (reader) => {
    expect(await interestsOf(reader)).toEqual([undefined, undefined]);
  },
);

test('a reader that waits wakes for its own objects, and for their pods only while it follows them', async () => {
  const web = { name: 'web', labels: { tier: 'web' }, values: { replicas: 2 }, pods: { ready: 1 } };
  const changes = [
    { before: web, after: { ...web, values: { replicas: 3 } } },
    { before: web },
    { before: web, after: { ...web, pods: { ready: 2 } } },
    { after: { ...web, name: 'db', labels: {} } },
  ];
  for (const followsPods of [false, true]) {
    const interests = await interestsOf({ followsPods: () => followsPods });
    const wakes = [true, true, followsPods, false];
    expect(interests.map((interest) => changes.map(interest))).toEqual([wakes, wakes]);
  }
});
