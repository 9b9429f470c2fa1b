import type { IncomingMessage } from 'node:http';
import { Agent } from 'node:https';
import { createInterface } from 'node:readline';
import { json, text } from 'node:stream/consumers';
import * as z from 'zod';
import { hasStatus, HttpError, send } from './http.ts';

/** Where an API server is and how to sign in. */
export interface ClusterAccess {
  server: string;
  caPem: string;
  token: string;
}

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata?: { name?: string; namespace?: string; [field: string]: unknown };
  [field: string]: unknown;
}

/** An API path such as `/api/v1/namespaces/shop/pods`, or a manifest, of which only the identity counts. */
type Target = string | Manifest;

const stringMap = z.record(z.string(), z.string()).optional();
const objectSchema = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({
    name: z.string().optional(),
    namespace: z.string().optional(),
    labels: stringMap,
    annotations: stringMap,
  }),
});
const listSchema = z.object({ apiVersion: z.string(), kind: z.string(), items: z.array(z.looseObject({})) });
const discoverySchema = z.object({
  resources: z.array(z.object({ name: z.string(), kind: z.string(), namespaced: z.boolean() })),
});

type KubeObject = z.infer<typeof objectSchema>;
type Resource = z.infer<typeof discoverySchema>['resources'][number];

const FIELD_MANAGER = 'sandbox-admin';

/**
 * A small Kubernetes client for the sandbox's stand-ins, the demo and the tests. It shares no code with the
 * product's client, so what it reads is a second opinion. It throws `HttpError`, and refuses unknown fields.
 */
export class Admin {
  readonly #access: ClusterAccess;
  readonly #agent: Agent;
  readonly #resources = new Map<string, Resource[]>();

  constructor(access: ClusterAccess) {
    this.#access = access;
    // The API server closes a connection that has been idle for 90 seconds, and a request could cross that.
    this.#agent = new Agent({ keepAlive: true, timeout: 50_000, maxSockets: 64, ca: access.caPem });
  }

  async get(target: Target): Promise<KubeObject> {
    return objectSchema.parse(await this.request('GET', await this.pathOf(target)));
  }

  /** Like `get`, but undefined for what does not exist. */
  tryGet(target: Target): Promise<KubeObject | undefined> {
    return unlessMissing(this.get(target));
  }

  /** A manifest stands for its kind in its namespace, or in all namespaces if it names none. */
  async list(target: Target, query: { labelSelector?: string; fieldSelector?: string } = {}): Promise<KubeObject[]> {
    const path = typeof target === 'string' ? target : await this.#collectionOf(target);
    const { apiVersion, kind, items } = listSchema.parse(await this.request('GET', withQuery(path, query)));
    return items.map((item) => objectSchema.parse({ apiVersion, kind: kind.replace(/List$/, ''), ...item }));
  }

  async create(manifest: Manifest, { fieldManager = FIELD_MANAGER } = {}): Promise<KubeObject> {
    return this.#write('POST', await this.#collectionOf(manifest), { fieldManager }, manifest, 'application/json');
  }

  /** Server-side apply. Without `force`, a field that another manager owns is a 409. */
  async apply(manifest: Manifest, { fieldManager = FIELD_MANAGER, force = false } = {}): Promise<KubeObject> {
    const query = { fieldManager, force: String(force) };
    return this.#write('PATCH', await this.pathOf(manifest), query, manifest, 'application/apply-patch+yaml');
  }

  /** An array is a JSON Patch, an object a merge patch. */
  async patch(
    target: Target,
    patch: object,
    { fieldManager = FIELD_MANAGER, subresource }: { fieldManager?: string; subresource?: string } = {},
  ): Promise<KubeObject> {
    const path = (await this.pathOf(target)) + (subresource === undefined ? '' : `/${subresource}`);
    const type = `application/${Array.isArray(patch) ? 'json' : 'merge'}-patch+json`;
    return this.#write('PATCH', path, { fieldManager }, patch, type);
  }

  /** Deleting what does not exist is no error. */
  async delete(target: Target): Promise<void> {
    await unlessMissing(this.pathOf(target).then((path) => this.request('DELETE', path)));
  }

  /** Any call. The answer is parsed if it is JSON, and text otherwise. */
  async request(method: string, path: string, body?: object, contentType = 'application/json'): Promise<unknown> {
    const response = await this.#send(method, path, contentType, body);
    return response.headers['content-type']?.includes('json') ? json(response) : text(response);
  }

  /**
   * The events of one watch, until the connection ends. By default it first reports each object in the API server's cache
   * as added. A watch of the newest state would fail, with the sandbox's etcd, for as long as its kind is quiet.
   */
  async *watch(path: string, signal: AbortSignal, resourceVersion: string = '0'): AsyncGenerator {
    const watchPath = withQuery(path, { watch: 'true', resourceVersion });
    const response = await this.#send('GET', watchPath, 'application/json', undefined, signal);
    try {
      for await (const line of createInterface({ input: response })) yield JSON.parse(line);
    } finally {
      response.destroy();
    }
  }

  async pathOf(target: Target): Promise<string> {
    if (typeof target === 'string') return target;
    const name = target.metadata?.name;
    if (name === undefined) throw new Error(`this ${target.kind} has no name`);
    return `${await this.#collectionOf(target)}/${encodeURIComponent(name)}`;
  }

  /** Drops the kept-alive connections. The client stays usable. */
  close(): void {
    this.#agent.destroy();
  }

  async #collectionOf({ apiVersion, kind, metadata }: Manifest): Promise<string> {
    const root = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
    const find = (): Resource | undefined =>
      this.#resources.get(root)?.find((resource) => resource.kind === kind && !resource.name.includes('/'));
    if (!find()) this.#resources.set(root, discoverySchema.parse(await this.request('GET', root)).resources);
    const resource = find();
    if (!resource) throw new HttpError(404, `${apiVersion} has no kind ${kind}`);
    const namespace = resource.namespaced ? metadata?.namespace : undefined;
    return `${root}${namespace === undefined ? '' : `/namespaces/${encodeURIComponent(namespace)}`}/${resource.name}`;
  }

  async #write(method: string, path: string, query: Query, body: object, type: string): Promise<KubeObject> {
    const strictPath = withQuery(path, { ...query, fieldValidation: 'Strict' });
    return objectSchema.parse(await this.request(method, strictPath, body, type));
  }

  #send(method: string, path: string, type: string, body?: object, signal?: AbortSignal): Promise<IncomingMessage> {
    const headers = { authorization: `Bearer ${this.#access.token}`, 'content-type': type };
    const options = { method, headers, agent: this.#agent, ...(signal && { signal, timeout: 0 }) };
    return send(this.#access.server + path, options, body && JSON.stringify(body));
  }
}

type Query = Record<string, string>;

function withQuery(path: string, query: Query): string {
  return `${path}${path.includes('?') ? '&' : '?'}${new URLSearchParams(query).toString()}`;
}

async function unlessMissing<T>(answer: Promise<T>): Promise<T | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}
