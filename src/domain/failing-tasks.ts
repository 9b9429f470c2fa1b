/** The part of Temporal's description of a workflow that tells how its present task fares. */
interface Described {
  raw: { pendingWorkflowTask?: { attempt?: number | null } | null };
}

/** As after an upgrade that its history does not replay on. One failure may be a worker's death. */
export function hasFailingTasks({ raw }: Described): boolean {
  return (raw.pendingWorkflowTask?.attempt ?? 1) > 2;
}
