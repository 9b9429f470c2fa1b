import type { OwnResource } from './resource.ts';

export type AdmissionFlaw = 'unserved' | 'missing' | 'weakened' | 'unreadable';

/** The instant from which the admission policy has been in force, or why it is not. */
export type Admission = { since: number; flaw?: never } | { since?: never; flaw: AdmissionFlaw };

/** Whether admission has checked every name that the resource ever had. `since` is when it came into force, if it is. */
export function isVerified({ createdAt }: Pick<OwnResource, 'createdAt'>, since: number | undefined): boolean {
  return since !== undefined && createdAt >= since;
}
