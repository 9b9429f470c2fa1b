import { isDeepStrictEqual } from 'node:util';
import { familyOf, OPT_IN_ANNOTATION, sliceName } from '../../domain/waker/names.ts';
import type { Slice } from '../../domain/waker/network.ts';
import { fits, wakersToList } from '../../domain/waker/slice-plan.ts';
import { GRACE, type ServiceState, type Verdict } from '../../domain/waker/survey.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { createSlice, listWakersIn } from '../../kube/waker/slices.ts';
import type { Entrances } from './entrances.ts';
import type { Listeners } from './listeners.ts';
import type { Company, Presence } from './presence.ts';
import type { Writes } from './writes.ts';

export interface KeeperParts {
  cluster: Cluster;
  home: string;
  addresses: readonly string[];
  listeners: Listeners;
  entrances: Entrances;
  presence: Presence;
  writes: Writes;
}

/** Makes the wakers' slices, and this waker's ports, agree with the verdicts on the Services. */
export class SliceKeeper {
  readonly #parts: KeeperParts;
  /** By the uid of the slice. */
  #verdicts = new Map<string, { verdict: Verdict; since: number }>();

  constructor(parts: KeeperParts) {
    this.#parts = parts;
  }

  /** `states` is by the uid of the Service. Returns the Services whose slices are not in place yet. */
  async keep(
    slices: readonly Slice[],
    states: ReadonlyMap<string, ServiceState>,
    company: Company,
    now: number,
  ): Promise<ServiceState[]> {
    const verdicts = slices.map(({ uid, ours }) => {
      const verdict = states.get(ours?.serviceUid ?? '')?.verdict ?? 'direct';
      const earlier = this.#verdicts.get(uid);
      return [uid, earlier?.verdict === verdict ? earlier : { verdict, since: now }] as const;
    });
    this.#verdicts = new Map(verdicts);
    for (const slice of slices) await this.#maintain(slice, states.get(slice.ours?.serviceUid ?? ''), company, now);
    if (!company.isLeader) return [];

    const existing = new Set(slices.map(keyOf));
    const missing = [...states.values()].flatMap((state) => {
      this.#warnIfGuarded(state);
      if (state.verdict !== 'divert') return [];
      const { namespace, name, families } = state.service;
      return this.#parts.addresses
        .filter((address) => families.includes(familyOf(address)))
        .map((address) => ({ state, address, key: keyOf({ namespace, name: sliceName(name, familyOf(address)) }) }))
        .filter(({ key }) => !existing.has(key));
    });
    if (missing.length > 0) await this.#create(missing, company.portsOfOthers(), now);
    return missing.map(({ state }) => state);
  }

  async #maintain(slice: Slice, state: ServiceState | undefined, company: Company, now: number): Promise<void> {
    const { cluster, addresses, listeners, entrances, writes } = this.#parts;
    writes.settle(keyOf(slice));
    const isFitting = state !== undefined && fits(slice, state.service);
    let isListening = isFitting;
    if (isFitting) {
      for (const { name, port } of slice.ports)
        if (!(await listeners.keepOpen(port, entrances.doorTo(state, name, now), now))) isListening = false;
    }
    const own = addresses.find((address) => familyOf(address) === slice.family);
    const { verdict = 'direct', since = now } = this.#verdicts.get(slice.uid) ?? {};
    const wakers = wakersToList(slice, {
      ...company,
      own: own ?? '',
      isListening: isListening && own !== undefined && !company.isLeaving,
      isObsolete: !isFitting || now - since >= GRACE[verdict],
    });
    const listed = slice.endpoints.map(({ address }) => address);
    if (isDeepStrictEqual(wakers, listed) && (listed.length > 0 || !company.isLeader)) return;
    writes.send(`${keyOf(slice)} ${slice.version}`, () => listWakersIn(cluster.api, slice, wakers));
  }

  async #create(
    missing: ReadonlyArray<{ state: ServiceState; address: string; key: string }>,
    elsewhere: ReadonlySet<number>,
    now: number,
  ): Promise<void> {
    const { cluster, home, presence, writes } = this.#parts;
    const opened = [];
    for (const slice of missing) opened.push({ ...slice, ports: await this.#openPorts(slice.state, elsewhere, now) });
    // The Lease has the ports before any slice does, so that a waker which crashes here still knows of them.
    let recording: Promise<void> | undefined;
    for (const { state, address, key, ports } of opened) {
      if (ports === undefined) continue;
      writes.send(key, async () => {
        await (recording ??= presence.renew());
        await createSlice(cluster.api, state, { home, address, ports });
      });
    }
  }

  async #openPorts(
    state: ServiceState,
    elsewhere: ReadonlySet<number>,
    now: number,
  ): Promise<Slice['ports'] | undefined> {
    const { listeners, entrances } = this.#parts;
    const ports = [];
    for (const { name } of state.service.ports) {
      const port = await listeners.openAny(entrances.doorTo(state, name, now), elsewhere, now);
      if (port === undefined) {
        this.#warn(state, 'the wakers have no free port (--ports)');
        return undefined;
      }
      ports.push({ name, port });
    }
    return ports;
  }

  #warnIfGuarded(state: ServiceState): void {
    if (state.guardedBy === undefined || !state.behind.some(({ sleep, isAsleep }) => sleep && isAsleep)) return;
    this.#warn(
      state,
      `the NetworkPolicy ${state.guardedBy} selects its pods, and it lacks the annotation ${OPT_IN_ANNOTATION}=true`,
    );
  }

  #warn({ service: { uid, namespace, name } }: ServiceState, why: string): void {
    this.#parts.cluster.events.record({
      object: { apiVersion: 'v1', kind: 'Service', namespace, name, uid },
      type: 'Warning',
      reason: 'CannotWakeOnConnect',
      message: `A connection to it wakes nothing: ${why}`,
      // Events expire after an hour, and a sleep lasts longer.
      key: `${new Date().getUTCDate()} ${new Date().getUTCHours()} ${why}`,
    });
  }
}

function keyOf({ namespace, name }: { namespace: string; name: string }): string {
  return `${namespace}/${name}`;
}
