// kubetide's resources as the API server would give them, for unit tests.
import { toIso } from '../../src/domain/instant.ts';
import { parseResource } from '../../src/domain/resources/resource.ts';

/** When each was created. */
export const NOON = Date.UTC(2027, 0, 4, 12);
export const UID = '0123abcd-0000-0000-0000-000000000000';

export function resource(kind: string, spec: object, { status = {}, ...metadata }: Record<string, unknown> = {}) {
  const identity = { namespace: 'shop', name: 'a', uid: UID, generation: 1, resourceVersion: '1' };
  const all = { ...identity, creationTimestamp: toIso(NOON), ...metadata };
  return parseResource({ apiVersion: 'kubetide.dev/v1', kind, metadata: all, spec, status }) as never;
}
