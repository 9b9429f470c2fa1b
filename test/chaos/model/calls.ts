// A request reaches the application once if it was served, never if it was refused, and at most once if it was cut off.
import type { Violation } from './history.ts';

export interface Call {
  path: string;
  outcome: 'served' | 'refused' | 'cut off';
}

/** `delivered` has a line `METHOD PATH BYTES` for each request that the application got. */
export function wrongCalls(name: string, calls: Call[], delivered: string[]): Violation[] {
  return calls.flatMap(({ path, outcome }) => {
    const times = delivered.filter((line) => line.split(' ')[1] === path).length;
    const isRight = { served: times === 1, refused: times === 0, 'cut off': times <= 1 }[outcome];
    return isRight ? [] : { name, problem: `got ${path} ${times} times, although that call was ${outcome}` };
  });
}
