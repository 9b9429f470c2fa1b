import { readFile } from 'node:fs/promises';
import http from 'node:http';
import https from 'node:https';
import { KubetideError } from '../../domain/errors.ts';
import { parseJson } from '../../kube/client/errors.ts';
import { VERSION } from '../../version.ts';

/** Paths of the worker's files. They are read again from time to time, so they may be rotated. */
interface CredentialFiles {
  ca?: string;
  cert?: string;
  key?: string;
  passphrase?: string;
  token?: string;
}

export interface HttpRequest {
  method: 'POST' | 'PUT';
  url: string;
  headers: Record<string, string>;
  body?: string;
  timeout: number;
  signal?: AbortSignal;
}

export interface HttpReply {
  status: number;
  /** Undefined if the reply is empty or not JSON. */
  json: unknown;
}

type Credentials = Partial<Record<keyof CredentialFiles, string>>;

const CREDENTIALS_LIFETIME = 30_000;
const MAX_REPLY_BYTES = 4 * 2 ** 20;

/**
 * HTTP to a system other than Kubernetes. It follows no redirect. Its errors name the `peer` and never an address or
 * a file, because they end up in histories.
 */
export class HttpClient {
  readonly #peer: string;
  readonly #files: CredentialFiles;
  #credentials?: { value: Credentials; expires: number };

  constructor(peer: string, files: CredentialFiles = {}) {
    this.#peer = peer;
    this.#files = files;
  }

  async send(request: HttpRequest): Promise<HttpReply> {
    const credentials = await this.#currentCredentials();
    try {
      return await exchange(request, credentials);
    } catch (error) {
      request.signal?.throwIfAborted();
      if (error instanceof KubetideError) throw new KubetideError(error.type, `${this.#peer} ${error.message}`);
      throw new KubetideError('Unavailable', `${this.#peer} cannot be reached (${codeOf(error)})`);
    }
  }

  async #currentCredentials(): Promise<Credentials> {
    if (this.#credentials !== undefined && Date.now() < this.#credentials.expires) return this.#credentials.value;
    const value: Credentials = {};
    for (const name of ['ca', 'cert', 'key', 'passphrase', 'token'] as const) {
      const path = this.#files[name];
      if (path === undefined) continue;
      const text = await readFile(path, 'utf8').catch((error: unknown) => {
        throw new KubetideError('Unavailable', `the ${name} file for ${this.#peer} cannot be read (${codeOf(error)})`);
      });
      value[name] = text.trim();
    }
    this.#credentials = { value, expires: Date.now() + CREDENTIALS_LIFETIME };
    return value;
  }
}

function exchange(request: HttpRequest, { token, ...tls }: Credentials): Promise<HttpReply> {
  const { method, body = '', timeout, signal } = request;
  const url = new URL(request.url);
  const headers = {
    'User-Agent': `kubetide/${VERSION}`,
    Accept: 'application/json',
    ...(token !== undefined && { Authorization: `Bearer ${token}` }),
    ...request.headers,
  };
  return new Promise((resolve, reject) => {
    const outgoing = (url.protocol === 'https:' ? https : http).request(url, { method, headers, signal, ...tls });
    const giveUp = (error: KubetideError): void => {
      reject(error);
      outgoing.destroy();
    };
    const timer = setTimeout(
      () => giveUp(new KubetideError('Unavailable', `gave no answer within ${timeout / 1000} s`)),
      timeout,
    );
    // Samples outlive the activity that began them, and must not keep a stopping worker alive.
    timer.unref();
    outgoing.on('socket', (socket) => socket.unref());
    outgoing.on('close', () => clearTimeout(timer));
    outgoing.on('error', reject);
    outgoing.on('response', (response) => {
      const chunks: Buffer[] = [];
      let size = 0;
      response.on('data', (chunk: Buffer) => {
        if ((size += chunk.length) <= MAX_REPLY_BYTES) chunks.push(chunk);
        else giveUp(new KubetideError('LimitExceeded', `answered with more than ${MAX_REPLY_BYTES / 2 ** 20} MiB`));
      });
      response.on('error', reject);
      response.on('end', () =>
        resolve({ status: response.statusCode ?? 0, json: parseJson(Buffer.concat(chunks).toString()) }),
      );
    });
    outgoing.end(body);
  });
}

function codeOf(error: unknown): string {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : 'unknown cause';
}

export function urlUnder(base: string, path: string): string {
  return base.replace(/\/+$/, '') + path;
}
