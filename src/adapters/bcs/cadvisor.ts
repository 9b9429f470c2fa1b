import { isIP, isIPv6 } from 'node:net';
import pLimit, { type LimitFunction } from 'p-limit';
import * as z from 'zod';
import type { ContainerSample } from '../../domain/autoscaler/usage.ts';
import { isFailure, KubetideError } from '../../domain/errors.ts';
import { HttpClient } from '../http/http-client.ts';

const TIMEOUT = 5000;
const AT_ONCE = 256;
const AT_ONCE_PER_AGENT = 8;
const CONTAINER_ID = /^[A-Za-z0-9][-\w.]{0,254}$/;

// The keys are those of ContainerInfo and ContainerStats in cAdvisor's info/v1/container.go.
const statsSchema = z.object({
  timestamp: z.iso.datetime({ offset: true }),
  cpu: z.object({ usage: z.object({ total: z.number().min(0) }) }),
  memory: z.object({ usage: z.number().min(0) }),
});
const replySchema = z.record(z.string(), z.object({ stats: z.array(statsSchema) }));

interface Agent {
  limit: LimitFunction;
  waiting: number;
  /** Set when a request has timed out. Those that wait behind it fail with it. */
  silence?: KubetideError;
}

/** The cAdvisor on each Mesos agent. */
export class Cadvisor {
  readonly #port: number | undefined;
  readonly #http = new HttpClient('cAdvisor');
  readonly #limit = pLimit(AT_ONCE);
  readonly #agents = new Map<string, Agent>();

  constructor(port: number | undefined) {
    this.#port = port;
  }

  /** Both arguments come from a stored task group, so neither is trusted to be only what it should be. */
  async sample(address: string, container: string): Promise<ContainerSample> {
    if (this.#port === undefined) throw new KubetideError('InvalidInput', 'the worker has no --cadvisor-port');
    if (isIP(address) === 0) throw new KubetideError('InvalidInput', 'its AgentIPAddress is not an IP address');
    if (!CONTAINER_ID.test(container)) throw new KubetideError('InvalidInput', 'its StatusData names no container');
    const url = `http://${isIPv6(address) ? `[${address}]` : address}:${this.#port}/api/v1.3/docker/${container}`;
    return this.#inTurn(address, () => this.#read(url));
  }

  async #inTurn<T>(address: string, work: () => Promise<T>): Promise<T> {
    const agent = this.#agents.get(address) ?? { limit: pLimit(AT_ONCE_PER_AGENT), waiting: 0 };
    this.#agents.set(address, agent);
    agent.waiting++;
    const attempt = async (): Promise<T> => {
      if (agent.silence !== undefined) throw agent.silence;
      const started = Date.now();
      return work().catch((error: unknown) => {
        if (isFailure(error, 'Unavailable') && Date.now() - started > TIMEOUT / 2) agent.silence = error;
        if (agent.silence !== undefined && this.#agents.get(address) === agent) this.#agents.delete(address);
        throw error;
      });
    };
    try {
      return await agent.limit(() => this.#limit(attempt));
    } finally {
      if (--agent.waiting === 0 && this.#agents.get(address) === agent) this.#agents.delete(address);
    }
  }

  async #read(url: string): Promise<ContainerSample> {
    const headers = { 'Content-Type': 'application/json' };
    const body = JSON.stringify({ num_stats: 1 });
    const { status, json } = await this.#http.send({ method: 'POST', url, headers, body, timeout: TIMEOUT });
    if (status !== 200) throw new KubetideError('Unavailable', `cAdvisor answered HTTP ${status}`);
    const [only, ...others] = Object.values(replySchema.safeParse(json).data ?? {});
    const stats = others.length === 0 ? only?.stats.at(-1) : undefined;
    if (stats === undefined)
      throw new KubetideError('Unavailable', "cAdvisor's answer is not the stats of one container");
    return { at: Date.parse(stats.timestamp), cpuNanoseconds: stats.cpu.usage.total, memoryBytes: stats.memory.usage };
  }
}
