import type { IncomingMessage } from 'node:http';
import { request, type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import { MINUTE } from '../../domain/duration.ts';

/** An answer other than 2xx. */
export class HttpError extends Error {
  override readonly name: string = 'HttpError';
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof HttpError && statuses.includes(error.status);
}

/** Sends a request and resolves with the unread body of a 2xx answer. */
export async function send(url: string, options: RequestOptions, body?: string): Promise<IncomingMessage> {
  const what = `${options.method ?? 'GET'} ${url}`;
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const outgoing = request(url, { timeout: MINUTE, ...options }, resolve).on('error', reject);
    outgoing.on('timeout', () => outgoing.destroy(new Error(`${what} timed out`))).end(body);
  });
  const status = response.statusCode ?? 0;
  if (status >= 200 && status < 300) return response;
  throw new HttpError(status, `${what} answered ${status}: ${await text(response)}`);
}
