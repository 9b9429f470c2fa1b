// A fleet of Deployments, a watch of its own that times them, and the ways to resize it.
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import pLimit from 'p-limit';
import { deployment } from '../../test/support/manifests.ts';
import { policy } from '../../test/support/holds.ts';
import type { Rig } from '../harness.ts';

export const SIZE = 2;

/** No controller runs, so that the figures are of the API server and the scaler alone. */
export const BARE = { controllers: false, kubelet: false };

export class Fleet {
  readonly #rig: Rig;
  readonly #agent: https.Agent;
  readonly #sizes = new Map<string, number>();
  #onChange = (_name: string) => {};
  readonly namespace: string;
  readonly names: string[];

  constructor(rig: Rig, namespace: string, count: number) {
    this.#rig = rig;
    this.#agent = new https.Agent({ keepAlive: true, ca: rig.cluster.caPem });
    this.namespace = namespace;
    this.names = Array.from({ length: count }, (_, index) => `app-${index}`);
  }

  /** Five Deployments share each value of the label `team`. `bytes` pads them with environment variables. */
  async create(bytes = 0): Promise<this> {
    const { admin } = this.#rig.cluster;
    const { namespace } = this;
    await admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    const env = Array.from({ length: Math.round(bytes / 250) }, (_, index) => ({
      name: `SETTING_${index}`,
      value: 'x'.repeat(120),
    }));
    await pLimit(16).map(this.names, (name, index) => {
      const manifest = deployment({ namespace, name, replicas: SIZE, labels: { team: String(Math.floor(index / 5)) } });
      Object.assign(manifest.spec.template.spec.containers[0]!, { env });
      return admin.apply(manifest, { fieldManager: 'helm' });
    });
    const seen = this.reaches(SIZE);
    void this.#watch();
    await seen;
    return this;
  }

  /** Resolves with the time at which the watch has seen the last Deployment at this size. */
  reaches(size: number): Promise<number> {
    const left = new Set(this.names.filter((name) => this.#sizes.get(name) !== size));
    return new Promise((resolve) => {
      this.#onChange = (name) => {
        if (this.#sizes.get(name) === size) left.delete(name);
        if (left.size === 0) resolve(Date.now());
      };
    });
  }

  /** The cheapest way to resize: kept-alive patches of `/scale`, 32 at a time, down and up again. */
  async baseline(): Promise<number> {
    return ((await this.raw(0)) + (await this.raw(SIZE))) / 2;
  }

  raw(size: number): Promise<number> {
    return this.#withoutWorker(size, () =>
      pLimit(32).map(this.names, (name) => this.#scale('PATCH', name, { spec: { replicas: size } })),
    );
  }

  /** The same with the patches that a hold needs. As in kubetide, the ledger comes off only after the sizes are back. */
  async rawGuarded(): Promise<{ rawSleep: number; rawWake: number }> {
    const ledger = JSON.stringify({ baseline: { replicas: SIZE }, written: { replicas: 0 }, note: 'x'.repeat(330) });
    const sleep = [
      { op: 'test', path: '/spec/replicas', value: SIZE },
      { op: 'test', path: '/metadata/namespace', value: this.namespace },
      { op: 'add', path: '/metadata/labels/stand-in-label', value: `1_${SIZE}_0_1799130600_pq3f09` },
      { op: 'add', path: '/metadata/annotations', value: { 'stand-in-ledger': ledger } },
      { op: 'add', path: '/spec/replicas', value: 0 },
    ];
    const wake = [
      { op: 'test', path: '/spec/replicas', value: 0 },
      { op: 'test', path: '/metadata/annotations/stand-in-ledger', value: ledger },
      { op: 'add', path: '/metadata/labels/stand-in-label', value: `1_${SIZE}_${SIZE}_1799130600_k81zq4` },
      { op: 'add', path: '/metadata/annotations/stand-in-ledger', value: ledger.replace(/x+/, 'x'.repeat(100)) },
      { op: 'add', path: '/spec/replicas', value: SIZE },
    ];
    const tidy = [
      { op: 'remove', path: '/metadata/labels/stand-in-label' },
      { op: 'remove', path: '/metadata/annotations' },
    ];
    const send = (patch: object[]) => () => pLimit(32).map(this.names, (name) => this.#scale('PATCH', name, patch));
    const rawSleep = await this.#withoutWorker(0, send(sleep));
    const rawWake = await this.#withoutWorker(SIZE, send(wake));
    await send(tidy)();
    await this.quiet();
    return { rawSleep, rawWake };
  }

  serial(size: number): Promise<number> {
    return this.#withoutWorker(size, async () => {
      for (const name of this.names)
        await this.#scale('PUT', name, { ...JSON.parse(await this.#scale('GET', name)), spec: { replicas: size } });
    });
  }

  /**
   * Applies a policy for each selector, with a night that begins after `lead` and lasts `length`.
   * Resolves with the time from each of its edges to the last size. `whileAsleep` is given the time of the second.
   */
  async night(
    selectors: Array<string | undefined>,
    { lead, length }: { lead: number; length: number },
    whileAsleep?: (morning: number) => Promise<void>,
  ): Promise<{ sleep: number; wake: number }> {
    const { namespace } = this;
    const evening = Date.now() + lead;
    const morning = evening + length;
    const iso = (at: number) => new Date(at).toISOString();
    const window = { name: 'night', from: iso(evening), until: iso(morning), atMost: 0 };
    await pLimit(8).map(selectors, (selector, index) =>
      this.#rig.client.policies.apply(
        policy(`${namespace}-${index}`, [{ namespace, kind: 'Deployment', selector }], [window]),
      ),
    );
    const sleep = await this.#timeFrom(evening, 0);
    await whileAsleep?.(morning);
    const wake = await this.#timeFrom(morning, SIZE);
    await this.quiet();
    return { sleep, wake };
  }

  async #timeFrom(edge: number, size: number): Promise<number> {
    if (Date.now() > edge) throw new Error('the benchmark was not ready before the edge: the machine is too busy');
    const done = this.reaches(size);
    await delay(edge - Date.now() - 20);
    const isEarly = this.names.some((name) => this.#sizes.get(name) === size);
    if (isEarly && Date.now() < edge) throw new Error('a size changed before the edge');
    return (await done) - edge;
  }

  /** Waits until the worker has used next to no CPU for a second. */
  async quiet(): Promise<void> {
    const ticks = () =>
      readFileSync(`/proc/${this.#rig.worker.pid}/stat`, 'utf8')
        .split(') ')[1]!
        .split(' ')
        .slice(11, 13)
        .reduce((sum, n) => sum + Number(n), 0);
    for (let before = -Infinity; ticks() - before > 12; await delay(1000)) before = ticks();
  }

  /** The worker's own watch would slow the baseline down, so it is frozen meanwhile. */
  async #withoutWorker(size: number, work: () => Promise<unknown>): Promise<number> {
    await this.quiet();
    this.#rig.worker.signal('SIGSTOP');
    const [started, done] = [Date.now(), this.reaches(size)];
    await work();
    const time = (await done) - started;
    this.#rig.worker.signal('SIGCONT');
    await this.quiet();
    return time;
  }

  async #scale(method: string, name: string, body?: object): Promise<string> {
    const response = await this.#send(
      method,
      Array.isArray(body) ? `/${name}?fieldValidation=Ignore` : `/${name}/scale`,
      body,
    );
    let text = '';
    for await (const chunk of response) text += chunk;
    if (response.statusCode !== 200) throw new Error(text);
    return text;
  }

  async #watch(): Promise<void> {
    for (let version = ''; ;) {
      const response = await this.#send('GET', `?watch=true&resourceVersion=${version}`).catch(() => undefined);
      if (response === undefined) return;
      try {
        for await (const line of createInterface(response)) {
          const name = /"name":"(app-\d+)"/.exec(line)?.[1];
          version = /"resourceVersion":"(\d+)"/.exec(line)?.[1] ?? '';
          if (name === undefined) continue;
          this.#sizes.set(name, Number(/"spec":\{"replicas":(\d+)/.exec(line)?.[1]));
          this.#onChange(name);
        }
      } catch {
        // The server drops a watcher that is slow, and all of them when it stops.
      }
    }
  }

  #send(method: string, path: string, body?: object): Promise<IncomingMessage> {
    const { server, token } = this.#rig.cluster;
    const headers = {
      Authorization: `Bearer ${token}`,
      'Content-Type':
        method === 'PATCH' ? `application/${Array.isArray(body) ? 'json' : 'merge'}-patch+json` : 'application/json',
    };
    return new Promise((resolve, reject) => {
      const url = `${server}/apis/apps/v1/namespaces/${this.namespace}/deployments${path}`;
      https
        .request(url, { method, headers, agent: this.#agent }, resolve)
        .on('error', reject)
        .end(body && JSON.stringify(body));
    });
  }
}
