// A workload of a later order wakes only once the earlier one is Ready, and stops before it.
import { type History, isDown, type Violation } from './history.ts';

/** Only what was seen before `until` counts: the sweeper, which takes over from a lost policy, knows no order. */
export function orderOf(first: string, second: string, history: History, until: number) {
  const moves = (name: string, goesDown: boolean) =>
    history
      .changes(name)
      .filter(({ before, after }) => isDown(after) === goesDown && isDown(before) !== goesDown)
      .flatMap(({ after }) => (after.at < until && !after.followsGap ? after.resourceVersion : []));
  const isKnownAt = (name: string, version: number) =>
    !history.of(name).find(({ resourceVersion }) => resourceVersion > version)?.followsGap;

  const wakes = moves(second, false).filter((version) => isKnownAt(first, version));
  const early = wakes.filter((version) => {
    const earlier = history.between(first, 0, version);
    return !earlier.slice(earlier.findLastIndex(isDown) + 1).some(({ pods, size }) => pods!.ready >= size.replicas!);
  });
  const stops = moves(first, true).filter((version) => isKnownAt(second, version));
  const hasty = stops.filter((version) => !isDown(history.asOf(second, version)!));

  const wrong: Violation[] = [
    ...early.map((version) => ({ name: second, problem: `woke in version ${version}, before ${first} was Ready` })),
    ...hasty.map((version) => ({ name: first, problem: `stopped in version ${version}, before ${second} had` })),
  ];
  return { checked: wakes.length + stops.length, wrong };
}
