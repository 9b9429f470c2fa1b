// The HTTP responses that a waker sends itself. Their words are fixed, since a failure's own may speak of other namespaces.
import type { Refusal } from './call.ts';
import type { Probe } from './probes.ts';

export interface Reply {
  status: 200 | 431 | 503;
  /** The value of the header `Kubetide-Waker`, by which a client can tell this from the application's answer. */
  state: string;
  body: string;
  isPage?: boolean;
  /** In seconds. */
  retryAfter?: number;
}

export const REFUSALS: Readonly<Record<Refusal, string>> = {
  full: 'Too many connections are waiting for this service to wake.',
  timedOut: 'This service was woken, but has not become ready in time.',
  tooLarge: 'The headers of this request are too large.',
  notStarted: 'This service is asleep, and the request to wake it did not go through.',
  spent: 'This service is asleep, and has used all the time awake that its policy allows until the sleep ends.',
  unavailable: 'This service is not available.',
};

const STATUS_TEXT = { 200: 'OK', 431: 'Request Header Fields Too Large', 503: 'Service Unavailable' } as const;

export function plainReply(why: Probe | Refusal): Reply {
  // To a scraper, a comment is an empty list of metrics.
  if (why === 'check') return { status: 200, state: 'asleep', body: '# asleep\n' };
  if (why === 'crawler') return { status: 503, state: 'asleep', body: 'This service is asleep.\n', retryAfter: 3600 };
  const body = `${REFUSALS[why]}\n`;
  return why === 'tooLarge'
    ? { status: 431, state: 'refused', body }
    : { status: 503, state: 'refused', body, retryAfter: 10 };
}

/** A proxy must not reuse the connection, since its next request may be one for the application. */
export function formatReply({ status, state, body, isPage, retryAfter }: Reply, method?: string): string {
  const head = [
    `HTTP/1.1 ${status} ${STATUS_TEXT[status]}`,
    `Content-Type: ${isPage ? 'text/html' : 'text/plain'}; charset=utf-8`,
    `Content-Length: ${new TextEncoder().encode(body).length}`,
    ...(retryAfter === undefined ? [] : [`Retry-After: ${retryAfter}`]),
    ...(isPage ? ["Content-Security-Policy: default-src 'none'; style-src 'unsafe-inline'; img-src data:"] : []),
    'Cache-Control: no-store',
    'Connection: close',
    `Kubetide-Waker: ${state}`,
  ];
  return `${head.join('\r\n')}\r\n\r\n${method === 'HEAD' ? '' : body}`;
}
