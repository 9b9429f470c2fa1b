/** What a selector skips for safety, unless `allow` names it. */
export const OPT_INS = ['system-namespaces', 'owned', 'volume-loss'] as const;

export type OptIn = (typeof OPT_INS)[number];
