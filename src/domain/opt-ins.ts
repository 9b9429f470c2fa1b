/** What is skipped or put off for safety, unless `allow` names it. */
export const OPT_INS = ['system-namespaces', 'owned', 'volume-loss', 'unfinished-rollout', 'irreversible'] as const;

export type OptIn = (typeof OPT_INS)[number];
