/** What one policy may hold. A policy is a workflow's input, so the whole of it must fit well within a payload. */
export const POLICY_LIMITS = {
  targets: 500,
  excludedPerTarget: 200,
  windows: 100,
  spansPerWindow: 50,
  dates: 5000,
  rampSteps: 100,
  leadDays: 7,
  cronSpanDays: 366,
  jsonCharacters: 256 * 1024,
} as const;
