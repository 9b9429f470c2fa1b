// Decides what one waker does to a slice of ours.
import type { Service, Slice } from './network.ts';

export interface SliceFacts {
  /** This waker's address in the slice's family. */
  own: string;
  /** Those of all wakers that are alive and not shutting down. */
  alive: ReadonlySet<string>;
  /** The longest-serving waker creates and deletes slices, and takes the dead off them. */
  isLeader: boolean;
  /** It takes connections on all of the slice's ports, and for this very Service. */
  isListening: boolean;
  /** The Service should no longer have this slice. */
  isObsolete: boolean;
}

/**
 * The wakers that the slice should list, where none means that it should go. A waker adds only itself, and only once it
 * listens. So no caller reaches the wrong Service, even while two wakers both think that they lead.
 */
export function wakersToList(slice: Slice, facts: SliceFacts): string[] {
  const { own, alive, isLeader, isListening, isObsolete } = facts;
  if (isObsolete && isLeader) return [];
  const listed = slice.endpoints.map(({ address }) => address);
  const staying = listed.filter((address) => (address === own ? isListening : alive.has(address) || !isLeader));
  const joins = isListening && !isObsolete && alive.has(own) && !listed.includes(own);
  return joins ? [...staying, own] : staying;
}

/** Whether the slice was made for this Service as it is now. */
export function fits({ ours, family, ports }: Slice, service: Service): boolean {
  return (
    ours?.serviceUid === service.uid &&
    service.families.includes(family) &&
    ports.length === service.ports.length &&
    service.ports.every(({ name }) => ports.some((port) => port.name === name))
  );
}
