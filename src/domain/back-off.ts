/** In milliseconds. */
export interface BackOff {
  first: number;
  longest: number;
}

/** How long to wait before the next try, after `earlier` waits in a row. Each is twice the last, up to `longest`. */
export function backOff({ first, longest }: BackOff, earlier: number): number {
  return Math.min(longest, first * 2 ** earlier);
}
