import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { fabricDetails } from '../../../src/domain/agents/details.ts';
import { isFabricNews, withNews } from '../../../src/domain/agents/fabric.ts';
import { Registry, type Execution } from '../../../src/domain/agents/registry.ts';
import { executions } from '../../../src/adapters/fabric/executions.ts';
import { startFabric, type Fabric } from '../../support/fabric.ts';

const started = (agent: string, id: string): Execution => ({ agent, id, ended: false, endsSnapshot: false });
const ended = (agent: string, id: string): Execution => ({ ...started(agent, id), ended: true });
const marker: Execution = { ...started('', ''), endsSnapshot: true };

describe('the registry', () => {
  test('tells of changes only after the marker, and of an agent that has lost its last id', () => {
    const registry = new Registry();
    const changedBy = (execution: Execution) => {
      registry.apply(execution);
      return registry.takeChanged();
    };
    const story = [started('a', '1'), marker, started('a', '1'), ended('b', '1'), started('', '1'), ended('a', '1')];
    expect(story.map(changedBy)).toEqual([[], ['a'], [], [], [], ['a']]);
    expect([registry.agents(), registry.idsOf('a')]).toEqual([[], []]);
  });

  test('leaves out what it cannot use for as long as that runs', () => {
    const registry = new Registry();
    registry.apply(started('a,b=c', '1'));
    expect([registry.agents(), registry.unusable()]).toEqual([[], [expect.stringContaining('not a label value')]]);
    registry.apply(ended('a,b=c', '1'));
    expect(registry.unusable()).toEqual([]);
  });

  test('refuses a stream without bounds', () => {
    const registry = new Registry();
    for (let index = 0; index < 2000; index++) registry.apply(started(`a${index}`, '1'));
    expect(() => registry.apply(started('one-more', '1'))).toThrow(/more than 2000 agents/);
  });
});

describe('the stream', () => {
  let fabric: Fabric;
  beforeEach(async () => void (fabric = await startFabric()));
  afterEach(() => fabric.close());
  const never = new AbortController().signal;

  test('gives the snapshot, the marker and each change, and fails when it ends', async () => {
    fabric.start('a', 'ü'.repeat(100));
    const stream = executions(fabric.address, never);
    expect([(await stream.next()).value, (await stream.next()).value]).toEqual([started('a', 'ü'.repeat(100)), marker]);
    fabric.end('a', 'ü'.repeat(100));
    expect((await stream.next()).value).toEqual(ended('a', 'ü'.repeat(100)));
    fabric.endStreams();
    await expect(stream.next()).rejects.toMatchObject({ message: 'Fabric ended its stream', retryable: true });
  });

  test('gives up on a snapshot that stalls', async () => {
    fabric.mode = 'no-marker';
    await expect(executions(fabric.address, never, 100).next()).rejects.toThrow(/fell silent/);
  });

  test('keeps the address out of its message', async () => {
    fabric.mode = 'down';
    await expect(executions(fabric.address, never).next()).rejects.toMatchObject({
      message: 'the stream from Fabric (--fabric-address) failed: UNAVAILABLE',
    });
  });
});

describe("the follower's status", () => {
  const at = '2027-01-04T12:00:00.000Z';
  const news = (state, agents, more = {}) => ({ state, agents, refused: [], ...more });
  const first = { cluster: 'prod', namespace: 'shop', ...news('connecting', []), started: { at }, changes: [] };

  test('tells of streams, and of agents that came and went', () => {
    const story = [
      news('following', ['a', 'b']),
      news('retrying', ['a', 'b'], { problem: 'it broke' }),
      news('following', ['b']),
    ];
    const status = story.reduce((before, one) => withNews(before, one, Date.parse(at)), first);
    expect(status.problem).toBeUndefined();
    expect(status.changes.map(({ message }) => message).toReversed()).toEqual([
      "read Fabric's snapshot",
      'first instances of a, b',
      'it broke',
      "read Fabric's snapshot",
      'no more instances of a',
    ]);
  });

  test('has details that fit in the URL that the UI sends them in', () => {
    const refused = Array(20).fill('ü'.repeat(300));
    expect(encodeURIComponent(fabricDetails({ ...first, refused })).length).toBeLessThan(8000);
  });

  test.each([undefined, null, {}, news('**', []), news('following', [1]), news('retrying', [], { problem: {} })])(
    'takes no news from %j',
    (message) => expect(isFabricNews(message)).toBe(false),
  );
});
