import { KubetideError } from '../errors.ts';
import { namespaceSchema } from '../names.ts';
import type { AutoscalerName } from './names.ts';

/** Go's zero time, which BCS writes for "never". */
export const NEVER = '0001-01-01T00:00:00Z';

/** BCS's identity of an autoscaler. `created` is the inner `creationTimestamp`, which is rarely set. */
export function formatUuid({ namespace, name }: AutoscalerName, created: string = NEVER): string {
  return `${namespace}_${name}_${Math.floor(Date.parse(created) / 1000)}`;
}

/** A namespace holds no `_`, so all between the first and the last is the name. */
export function parseUuid(uuid: string): AutoscalerName {
  const [, namespace = '', name] = /^([^_]+)_([-\w.]+)_-?\d{1,12}$/.exec(uuid) ?? [];
  if (name !== undefined && namespaceSchema.safeParse(namespace).data === namespace) return { namespace, name };
  throw new KubetideError('InvalidInput', `${JSON.stringify(uuid)} is not a uuid such as shop_web_-62135596800`);
}
