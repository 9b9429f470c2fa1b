import type { Chart } from './chart.ts';

/** What one document will do, in each form that `plan` prints. */
export interface Plan {
  /** The state at the start, then each change. `at` is in ISO form and UTC; the other fields depend on the document. */
  transitions: () => Array<{ at: string }>;
  text: () => string[];
  /** None for a policy that would be deleted. */
  chart?: () => Chart;
  /** Online: its targets, and what applying it would do. */
  summary?: object;
  warnings: readonly string[];
}
