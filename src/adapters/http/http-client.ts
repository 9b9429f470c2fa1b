import { readFile } from 'node:fs/promises';
import { urlToHttpOptions } from 'node:url';
import { getStreamAsBuffer, MaxBufferError } from 'get-stream';
import { KubetideError } from '../../domain/errors.ts';
import { parseJson } from '../../kube/client/errors.ts';
import { codeOf, NoAnswer, send, trusting } from '../../kube/client/http.ts';

/** Paths of the worker's files. They are read again from time to time, so they may be rotated. */
interface CredentialFiles {
  ca?: string;
  cert?: string;
  key?: string;
  passphrase?: string;
  token?: string;
  /** More headers, one `Name: value` on each line. */
  headers?: string;
}

export interface HttpRequest {
  method: 'POST' | 'PUT';
  url: string;
  headers: Record<string, string>;
  body?: string;
  timeout: number;
  /** For a request that changes something, and so must not be repeated blindly. */
  isSentOnce?: boolean;
  signal?: AbortSignal;
  /** False for a command, which must stay alive for the answer. */
  isDetached?: boolean;
}

export interface HttpReply {
  status: number;
  /** Undefined if the reply is empty or not JSON. */
  json: unknown;
}

type Credentials = Partial<Record<keyof CredentialFiles, string>>;

const CREDENTIALS_LIFETIME = 30_000;
const MAX_REPLY_MEBIBYTES = 4;

/**
 * HTTP to a system other than Kubernetes. Its errors name the `peer` and never an address or a file,
 * because they end up in histories.
 */
export class HttpClient {
  readonly #peer: string;
  readonly #files: CredentialFiles;
  #credentials?: { value: Credentials; expires: number };

  constructor(peer: string, files: CredentialFiles = {}) {
    this.#peer = peer;
    this.#files = files;
  }

  async send({ url, ...request }: HttpRequest): Promise<HttpReply> {
    const { token, ca, headers: extra = '', ...tls } = await this.#currentCredentials();
    const headers = {
      Accept: 'application/json',
      ...(token !== undefined && { Authorization: `Bearer ${token}` }),
      ...parseHeaders(extra, this.#peer),
      ...request.headers,
    };
    try {
      // Samples outlive the activity that began them, and must not keep a stopping worker alive.
      const options = { ...urlToHttpOptions(new URL(url)), ...trusting(ca), ...tls, isDetached: true };
      const response = await send({ ...options, ...request, headers });
      const body = await getStreamAsBuffer(response, { maxBuffer: MAX_REPLY_MEBIBYTES * 2 ** 20 });
      return { status: response.statusCode ?? 0, json: parseJson(body.toString()) };
    } catch (error) {
      request.signal?.throwIfAborted();
      if (error instanceof MaxBufferError) {
        throw new KubetideError('LimitExceeded', `${this.#peer} answered with more than ${MAX_REPLY_MEBIBYTES} MiB`);
      }
      const cause =
        error instanceof NoAnswer ? `gave ${error.message}` : `cannot be reached (${codeOf(error) ?? 'unknown cause'})`;
      throw new KubetideError('Unavailable', `${this.#peer} ${cause}`);
    }
  }

  async #currentCredentials(): Promise<Credentials> {
    if (this.#credentials !== undefined && Date.now() < this.#credentials.expires) return this.#credentials.value;
    const value: Credentials = {};
    for (const name of ['ca', 'cert', 'key', 'passphrase', 'token', 'headers'] as const) {
      const path = this.#files[name];
      if (path === undefined) continue;
      const text = await readFile(path, 'utf8').catch((error: unknown) => {
        throw new KubetideError('Unavailable', `the ${name} file for ${this.#peer} cannot be read (${codeOf(error)})`);
      });
      value[name] = name === 'headers' ? text : text.trim();
    }
    this.#credentials = { value, expires: Date.now() + CREDENTIALS_LIFETIME };
    return value;
  }
}

/** The error quotes no line, since a header may be a secret. */
function parseHeaders(text: string, peer: string): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const [index, line] of text
    .split(/\r\n?|\n/)
    .map((each) => each.trim())
    .entries()) {
    if (line === '' || line.startsWith('#')) continue;
    const [, name, value = ''] = /^([\w.-]+)\s*:\s*([\t -~]*)$/.exec(line) ?? [];
    if (name === undefined) {
      throw new KubetideError(
        'Unavailable',
        `line ${index + 1} of the headers file for ${peer} is not "Name: value" in ASCII`,
      );
    }
    headers[name] = value;
  }
  return headers;
}

export function urlUnder(base: string, path: string): string {
  return base.replace(/\/+$/, '') + path;
}
