import { isFailure } from '../../domain/errors.ts';

const MANAGED_BY = 'app.kubernetes.io/managed-by';
const MOST_CONFLICTS = 5;

/** The labels of what the server creates for itself. */
export const MANAGED = { [MANAGED_BY]: 'kubetide' };

export function isManaged({ metadata }: { metadata: { labels: Record<string, string> } }): boolean {
  return metadata.labels[MANAGED_BY] === MANAGED[MANAGED_BY];
}

/** Replicas start together, and the one that loses a race reads again what the other wrote. */
export async function retryingConflicts<T>(readAndWrite: () => Promise<T>): Promise<T> {
  for (let conflicts = 0; ; conflicts++) {
    try {
      return await readAndWrite();
    } catch (error) {
      if (!isFailure(error, 'Conflict') || !error.retryable || conflicts === MOST_CONFLICTS) throw error;
    }
  }
}
