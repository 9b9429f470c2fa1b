/** [start, end) in epoch milliseconds. A span that never ends has the end `Infinity`. */
export interface Span {
  start: number;
  end: number;
}
