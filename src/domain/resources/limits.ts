export const RESOURCE_LIMITS = {
  policiesPerNamespace: 20,
  /** Resizes and Wakes together, not counting finished ones. */
  changesPerNamespace: 50,
  /** Admission asks the authorizer twice for each, and may ask 28 times in all. */
  targetsPerChange: 10,
  /** Those that a Resize's or a Wake's status lists. The rest are counted. */
  targetsInStatus: 100,
} as const;
