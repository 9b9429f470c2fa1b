import { setTimeout as delay } from 'node:timers/promises';
import { SECOND } from '../../domain/duration.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { Log } from '../../domain/log.ts';
import { Announcements } from '../../domain/waker/announcements.ts';
import type { CallerLimits } from '../../domain/waker/limits.ts';
import { isMember } from '../../domain/waker/members.ts';
import type { Slice } from '../../domain/waker/network.ts';
import type { PortRange } from '../../domain/waker/ports.ts';
import { survey, type Objects, type ServiceState } from '../../domain/waker/survey.ts';
import type { Wakes } from '../../domain/waker/wake.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import type { Observer } from '../../kube/client/observer.ts';
import { deleteLease, LEASE_VIEW } from '../../kube/waker/leases.ts';
import { NETWORK_POLICY_VIEW, SERVICE_VIEW, SLICE_VIEW } from '../../kube/waker/network.ts';
import { WorkloadReader } from '../../kube/waker/workloads.ts';
import type { Commons } from './entrance.ts';
import { Entrances } from './entrances.ts';
import { Listeners } from './listeners.ts';
import { Presence } from './presence.ts';
import { SliceKeeper, type KeeperParts } from './slice-keeper.ts';
import { WakePlacer } from './wake-placer.ts';
import { Writes } from './writes.ts';

export interface WakerOptions {
  /** Where Services reach this waker: one address, or one of each family. */
  addresses: string[];
  /** The namespace of the wakers' Leases. */
  home: string;
  ports: PortRange;
  limits: CallerLimits;
  wakes: Wakes;
  log: Log;
  /** Hears what becomes of each connection. */
  count?: Commons['count'];
  /** For the sandbox, whose addresses exist only on paper: the host that stands for each. */
  route?: Commons['route'];
  /** The longest that it goes on serving after it is told to stop. */
  drainTime?: number;
}

/** Kubernetes gives a pod 30 seconds to stop. */
const DRAIN_TIME = 25 * SECOND;
/** How long proxies may go on sending callers to a waker that has left the slices. */
const ROUTE_LAG = 3 * SECOND;

/** Stands in for sleeping Services. Each round reads the caches, and brings the callers and the slices up to date. */
export class Waker {
  readonly #parts: KeeperParts;
  readonly #commons: Commons;
  readonly #keeper: SliceKeeper;
  readonly #workloads: WorkloadReader;
  readonly #announcements = new Announcements();
  readonly #log: Log;
  readonly #drainTime: number;
  #states: ReadonlyMap<string, ServiceState> = new Map();
  #slices: Slice[] = [];
  #listedAt = 0;
  #problem?: string = 'it is starting';

  constructor(cluster: Cluster, options: WakerOptions) {
    const {
      addresses,
      home,
      limits,
      log,
      count = (): void => undefined,
      route = (address): string => address,
    } = options;
    const listeners = new Listeners(addresses.map(route), options.ports, log);
    const presence = new Presence(cluster, options, listeners.table, log);
    this.#commons = { limits, held: new Set(), placer: new WakePlacer(options.wakes, log), route, count };
    const entrances = new Entrances(this.#commons);
    this.#parts = { cluster, home, addresses, listeners, entrances, presence, writes: new Writes(log) };
    this.#keeper = new SliceKeeper(this.#parts);
    this.#workloads = new WorkloadReader(cluster);
    this.#log = log;
    this.#drainTime = options.drainTime ?? DRAIN_TIME;
  }

  /** `problem` says why it is not following the cluster, if it is not. */
  get status(): { problem?: string; slices: number; held: number; connections: number } {
    const { connections } = this.#parts.entrances;
    return { problem: this.#problem, slices: this.#slices.length, held: this.#commons.held.size, connections };
  }

  /** Runs until `stop` is aborted and its callers are done. Throws at the start if it lacks an address or a right. */
  async run(stop: AbortSignal): Promise<void> {
    const { cluster, listeners, entrances, presence } = this.#parts;
    await listeners.check();
    try {
      await cluster.observe(new AbortController().signal, async (observer) => {
        await Promise.all([this.#readNetwork(observer), this.#workloads.read(observer)]);
        await presence.join();
        while (!stop.aborted) await this.#roundAndRest(observer);
        await this.#drain(observer);
      });
    } finally {
      listeners.close();
      entrances.close();
    }
  }

  /** Leaves the slices, waits for the routes to follow, and then for its callers. */
  async #drain(observer: Observer): Promise<void> {
    const { presence, entrances } = this.#parts;
    const giveUpAt = Date.now() + this.#drainTime;
    const isNeeded = (): boolean => Date.now() < this.#listedAt + ROUTE_LAG || entrances.connections > 0;
    presence.leave();
    do await this.#roundAndRest(observer);
    while (Date.now() < giveUpAt && isNeeded());
  }

  async #roundAndRest(observer: Observer): Promise<void> {
    const started = performance.now();
    try {
      await this.#round(observer);
      if (this.#problem !== undefined) this.#log.info('The waker is following the cluster');
      this.#problem = undefined;
    } catch (error) {
      if (!(error instanceof KubetideError)) throw error;
      if (this.#problem === undefined) this.#log.warn('The waker cannot follow the cluster', { cause: error.message });
      this.#problem = error.message;
      this.#parts.presence.lostSight();
      this.#parts.entrances.update(this.#states, Date.now());
    }
    // However busy the cluster, most of the time is left for the callers.
    const rest = Math.min(200, 5 + 3 * (performance.now() - started));
    await Promise.all([observer.nextChange(Date.now() + SECOND), delay(rest)]);
  }

  async #round(observer: Observer): Promise<void> {
    const { cluster, home, addresses, listeners, entrances, presence, writes } = this.#parts;
    const [network, workloads, leases] = await Promise.all([
      this.#readNetwork(observer),
      this.#workloads.read(observer),
      observer.list(LEASE_VIEW, home),
    ]);
    const now = Date.now();
    const company = presence.observe(leases.filter(isMember), now);
    const notices = leases.filter((lease) => lease.type === 'notice');
    const announced = this.#announcements.observe(notices, workloads, now);
    const states = survey({ ...network, workloads }, announced, entrances.namespaces);
    this.#states = new Map(states.map((state) => [state.service.uid, state]));
    entrances.update(this.#states, now);

    this.#slices = network.slices.filter(({ ours }) => ours !== undefined);
    if (this.#slices.some(({ endpoints }) => endpoints.some(({ address }) => addresses.includes(address))))
      this.#listedAt = now;
    const lacking = await this.#keeper.keep(this.#slices, this.#states, company, now);
    listeners.closeUnneeded(now);
    entrances.dropUnneeded(now);
    if (!company.isLeader) return;
    for (const lease of [...this.#announcements.answered(notices, lacking, now), ...company.forgotten])
      writes.send(lease.name, () => deleteLease(cluster.api, home, lease));
  }

  async #readNetwork(observer: Observer): Promise<Omit<Objects, 'workloads'>> {
    const [services, slices, policies] = await Promise.all([
      observer.list(SERVICE_VIEW),
      observer.list(SLICE_VIEW),
      observer.list(NETWORK_POLICY_VIEW),
    ]);
    return { services, slices, policies };
  }
}
