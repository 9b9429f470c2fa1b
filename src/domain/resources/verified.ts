import type { OwnResource } from './resource.ts';

/** Whether admission has checked every name that the resource ever had. `since` is when it came into force, if it is. */
export function isVerified({ createdAt }: Pick<OwnResource, 'createdAt'>, since: number | undefined): boolean {
  return since !== undefined && createdAt >= since;
}
