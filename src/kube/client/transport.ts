import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { rootCertificates } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import type { Cluster } from '@kubernetes/client-node';
import { messageOf } from '../../domain/errors.ts';
import { CredentialPlugin, type PluginAudience } from './credential-plugin.ts';
import { readCredentials, type Credentials } from './credentials.ts';
import { codeOf, send, type HttpRequest } from './http.ts';
import type { Context } from './contexts.ts';
import { proxyFromEnv } from './proxy.ts';

interface Session extends Credentials {
  agent: http.Agent;
  address: https.RequestOptions;
}

const CREDENTIALS_LIFETIME = 30_000;
// Below the idle timeouts of common load balancers.
const IDLE_SOCKET_TIMEOUT = 50_000;

/** Kept-alive, authenticated HTTP to one API server. The library would open a connection for each request. */
export class Transport {
  readonly #context: Context;
  readonly #plugin: CredentialPlugin;
  #session?: Session;
  #opening?: Promise<Session>;
  #expires = 0;

  constructor(context: Context, audience: PluginAudience) {
    this.#context = context;
    this.#plugin = new CredentialPlugin(audience, context.pluginConfig);
  }

  async send(request: HttpRequest): Promise<IncomingMessage> {
    const { address, agent, auth = address.auth, tls, headers } = await this.#currentSession();
    const path = (address.path ?? '').replace(/\/+$/, '') + request.path;
    try {
      return await send({
        ...address,
        ...tls,
        ...request,
        agent,
        auth,
        path,
        headers: { ...headers, ...request.headers },
      });
    } catch (error) {
      throw new Error(codeOf(error) ?? messageOf(error));
    }
  }

  /** The next request reads its credentials again, and runs a plugin even if its token has time left. */
  forgetCredentials(): void {
    if (this.#opening !== undefined) return;
    this.#plugin.forget();
    this.#expires = 0;
  }

  /** Requests in flight finish. */
  close(): void {
    this.#plugin.close();
    closeIdle(this.#session?.agent);
  }

  #currentSession(): Session | Promise<Session> {
    if (this.#session !== undefined && Date.now() < this.#expires) return this.#session;
    this.#opening ??= this.#open().finally(() => (this.#opening = undefined));
    return this.#opening;
  }

  async #open(): Promise<Session> {
    const { server, cluster } = this.#context;
    const url = server && URL.parse(server.server);
    if (!url) throw new Error(`the kubeconfig gives cluster ${cluster} no server`);
    const credentials = await readCredentials(this.#context, server, this.#plugin);
    const previous = this.#session;
    const unchanged = previous !== undefined && isDeepStrictEqual(previous.tls, credentials.tls);
    const agent = unchanged ? previous.agent : await createAgent(url, server, credentials.tls);
    if (!unchanged) closeIdle(previous?.agent);
    this.#session = { ...credentials, agent, address: urlToHttpOptions(url) };
    this.#expires = Date.now() + CREDENTIALS_LIFETIME;
    return this.#session;
  }
}

async function createAgent(url: URL, { proxyUrl }: Cluster, tls: Credentials['tls']): Promise<http.Agent> {
  const options = { keepAlive: true, timeout: IDLE_SOCKET_TIMEOUT };
  const isSecure = url.protocol === 'https:';
  const proxy = proxyUrl || proxyFromEnv(url, process.env);
  if (!proxy) return isSecure ? new https.Agent(options) : new http.Agent(options);
  if (proxy.startsWith('socks')) {
    const { SocksProxyAgent } = await import('socks-proxy-agent');
    // kubectl leaves the name to the proxy, which may be the only one that can resolve it.
    return new SocksProxyAgent(proxy.replace(/^socks5:/, 'socks5h:'), options);
  }
  const { HttpProxyAgent, HttpsProxyAgent } = await import('hpagent');
  // kubectl also trusts an https:// proxy by the cluster's authority.
  const proxyRequestOptions = tls.ca === undefined ? {} : { ca: [...rootCertificates, String(tls.ca)] };
  return new (isSecure ? HttpsProxyAgent : HttpProxyAgent)({ ...options, proxy, proxyRequestOptions });
}

function closeIdle(agent: http.Agent | undefined): void {
  for (const socket of Object.values(agent?.freeSockets ?? {}).flat()) socket?.destroy();
}
