// A running policy's calendar, in words.
import type { PolicyStatus } from '../../domain/policies/state.ts';

/** `night closes and lunch opens`, for the policy's next edge. */
export function describeNextEdge({ open, next }: PolicyStatus): string {
  const [now, then] = [open.map(({ name }) => name), next?.windows ?? []];
  const changes = [
    ...sentence(
      now.filter((name) => !then.includes(name)),
      'closes',
      'close',
    ),
    ...sentence(
      then.filter((name) => !now.includes(name)),
      'opens',
      'open',
    ),
  ];
  // The same windows stay open when a lead ends or a ramp takes a step.
  return changes.join(' and ') || sentence(then, 'takes its next step', 'take their next step').join('');
}

/** `night is open`, or that none is. */
export function describeOpenWindows({ open }: PolicyStatus): string {
  return (
    sentence(
      open.map(({ name }) => name),
      'is open',
      'are open',
    )[0] ?? 'no window is open'
  );
}

function sentence(names: readonly string[], one: string, several: string): string[] {
  return names.length === 0 ? [] : [`${names.join(', ')} ${names.length === 1 ? one : several}`];
}
