import pLimit from 'p-limit';
import { messageOf } from '../../domain/errors.ts';
import type { Log } from '../../domain/log.ts';
import { TIMES } from '../../domain/waker/limits.ts';
import { isMember, Liveness, type Member } from '../../domain/waker/members.ts';
import { memberName } from '../../domain/waker/names.ts';
import { formatPorts, parsePorts, type PortTable } from '../../domain/waker/ports.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { listLeases, writeMember } from '../../kube/waker/leases.ts';

/** The wakers, as one of them sees them. */
export interface Company {
  isLeader: boolean;
  isLeaving: boolean;
  /** The addresses of those that are alive. */
  alive: ReadonlySet<string>;
  /** Those that have been gone for so long that their ports have rested. */
  forgotten: Member[];
  portsOfOthers: () => Set<number>;
}

/** One waker's Lease, and what it makes of the others'. */
export class Presence {
  readonly #cluster: Cluster;
  readonly #home: string;
  readonly #addresses: string[];
  readonly #name: string;
  readonly #ports: PortTable;
  readonly #log: Log;
  readonly #liveness = new Liveness();
  readonly #inTurn = pLimit(1);
  readonly #startedAt = Date.now();
  #renewedAt = 0;
  #isLeaving = false;

  constructor(
    cluster: Cluster,
    { home, addresses }: { home: string; addresses: string[] },
    ports: PortTable,
    log: Log,
  ) {
    this.#cluster = cluster;
    this.#home = home;
    this.#addresses = addresses;
    this.#name = memberName(addresses);
    this.#ports = ports;
    this.#log = log;
  }

  /** Routes may still lead to the ports that an earlier waker had at this address, so they go to no other Service. */
  async join(): Promise<void> {
    const members = (await listLeases(this.#cluster, this.#home)).filter(isMember);
    const earlier = members.find(({ name }) => name === this.#name);
    for (const port of parsePorts(earlier?.ports ?? '')) this.#ports.setAside(port, Date.now());
    await this.renew();
  }

  leave(): void {
    this.#isLeaving = true;
    this.#renewedAt = 0;
  }

  lostSight(): void {
    this.#liveness.lostSight();
  }

  /** It also renews the Lease, so a waker that cannot follow the cluster soon counts as dead. */
  observe(members: readonly Member[], now: number): Company {
    if (now - this.#renewedAt >= TIMES.renewal && this.#inTurn.activeCount === 0)
      this.renew().catch((error: unknown) => this.#log.warn('The Lease was not renewed', { cause: messageOf(error) }));
    this.#liveness.observe(members, now);
    const alive = this.#liveness.alive(members, TIMES.deadToWakers, now);
    const others = members.filter(({ name }) => name !== this.#name);
    return {
      isLeader: alive[0]?.name === this.#name && !this.#isLeaving,
      isLeaving: this.#isLeaving,
      alive: new Set(alive.flatMap(({ addresses }) => addresses)),
      forgotten: others.filter((member) => this.#liveness.silenceOf(member, now) > TIMES.portOpen + TIMES.portRest),
      portsOfOthers: () => new Set(others.flatMap(({ ports }) => parsePorts(ports))),
    };
  }

  /** Records the ports that this waker has, too. */
  renew(): Promise<void> {
    return this.#inTurn(() => {
      this.#renewedAt = Date.now();
      return writeMember(this.#cluster.api, this.#home, {
        name: this.#name,
        addresses: this.#isLeaving ? [] : this.#addresses,
        startedAt: this.#startedAt,
        renewedAt: this.#renewedAt,
        ports: formatPorts(this.#ports.taken(this.#renewedAt)),
      });
    });
  }
}
