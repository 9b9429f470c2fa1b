import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { messageOf } from '../../domain/errors.ts';
import { VERSION } from '../../version.ts';
import { credentialReader, type Credentials } from './credentials.ts';
import type { Context } from './kubeconfig.ts';

export interface HttpRequest {
  method: string;
  path: string;
  headers: Record<string, string>;
  body?: string;
  /** Fails the request, and its response, after this many milliseconds. */
  timeout: number;
  signal?: AbortSignal;
}

interface Session {
  credentials: Credentials;
  agent: http.Agent;
  address: https.RequestOptions;
}

const CREDENTIALS_LIFETIME = 30_000;
const CREDENTIALS_TIMEOUT = 30_000;
const CONNECT_TIMEOUT = 5000;
// Below the idle timeouts of common load balancers.
const IDLE_SOCKET_TIMEOUT = 50_000;

/** Kept-alive, authenticated HTTP to one API server. */
export class Transport {
  readonly #context: Context;
  #read: () => Promise<Credentials>;
  #session?: Session;
  #opening?: Promise<Session>;
  #expires = 0;

  constructor(context: Context) {
    this.#context = context;
    this.#read = credentialReader(context);
  }

  async send(request: HttpRequest): Promise<IncomingMessage> {
    const session = await this.#currentSession();
    try {
      return await sendOnce(session, request);
    } catch (error) {
      // The server may close a kept-alive connection just as it is used again.
      if (error instanceof StaleSocket) return sendOnce(session, request);
      throw error;
    }
  }

  /** The next request reads its credentials again, and runs a plugin even if its token has time left. */
  forgetCredentials(): void {
    if (this.#opening !== undefined) return;
    this.#read = credentialReader(this.#context);
    this.#expires = 0;
  }

  /** Requests in flight finish. */
  close(): void {
    closeIdle(this.#session?.agent);
  }

  #currentSession(): Session | Promise<Session> {
    if (this.#session !== undefined && Date.now() < this.#expires) return this.#session;
    this.#opening ??= this.#open().finally(() => (this.#opening = undefined));
    return this.#opening;
  }

  async #open(): Promise<Session> {
    const { server: url, 'proxy-url': proxy } = this.#context.server;
    if (!url || !URL.canParse(url)) throw new Error(`the kubeconfig gives cluster ${this.#context.cluster} no server`);
    const credentials = await withinTime(this.#read(), CREDENTIALS_TIMEOUT, 'its credentials did not arrive');
    const previous = this.#session;
    const unchanged =
      previous !== undefined && JSON.stringify(previous.credentials.tls) === JSON.stringify(credentials.tls);
    const agent = unchanged ? previous.agent : await createAgent(url, proxy, credentials.tls);
    if (!unchanged) closeIdle(previous?.agent);
    this.#session = { credentials, agent, address: urlToHttpOptions(new URL(url)) };
    this.#expires = Date.now() + CREDENTIALS_LIFETIME;
    return this.#session;
  }
}

class StaleSocket extends Error {}

function sendOnce({ credentials, agent, address }: Session, request: HttpRequest): Promise<IncomingMessage> {
  const { method, body, signal, timeout } = request;
  const path = (address.path ?? '').replace(/\/+$/, '') + request.path;
  const headers = { 'User-Agent': `kubetide/${VERSION}`, ...credentials.headers, ...request.headers };
  const client = address.protocol === 'http:' ? http : https;
  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined;
    const outgoing = client.request({ ...address, ...credentials.tls, method, path, headers, agent, signal });
    const giveUp = (after: number): void => {
      const error = new Error(`no answer within ${after / 1000} s`);
      reject(error);
      (response ?? outgoing).destroy(error);
    };
    const overall = setTimeout(giveUp, timeout, timeout);
    const connecting = setTimeout(giveUp, CONNECT_TIMEOUT, CONNECT_TIMEOUT);
    outgoing.on('finish', () => clearTimeout(connecting));
    outgoing.on('response', (incoming) => resolve((response = incoming)));
    outgoing.on('close', () => [overall, connecting].forEach(clearTimeout));
    outgoing.on('error', (error: NodeJS.ErrnoException) => {
      const stale = outgoing.reusedSocket && (error.code === 'ECONNRESET' || error.code === 'EPIPE');
      // The code alone, since the message has the server's address, and failures go into histories.
      reject(new (stale ? StaleSocket : Error)(error.code ?? messageOf(error)));
    });
    outgoing.end(body);
  });
}

async function createAgent(
  server: string,
  proxy: string | null | undefined,
  tls: Credentials['tls'],
): Promise<http.Agent> {
  const options = { keepAlive: true, timeout: IDLE_SOCKET_TIMEOUT, ...tls };
  const secure = !server.startsWith('http:');
  if (!proxy) return secure ? new https.Agent(options) : new http.Agent(options);
  if (proxy.startsWith('socks')) return new (await import('socks-proxy-agent')).SocksProxyAgent(proxy, options);
  const { HttpProxyAgent, HttpsProxyAgent } = await import('hpagent');
  return secure ? new HttpsProxyAgent({ ...options, proxy }) : new HttpProxyAgent({ ...options, proxy });
}

function closeIdle(agent: http.Agent | undefined): void {
  for (const socket of Object.values(agent?.freeSockets ?? {}).flat()) socket?.destroy();
}

function withinTime<T>(work: Promise<T>, timeout: number, message: string): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(message)), timeout);
    void work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
