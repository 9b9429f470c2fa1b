// Reads the first bytes of a connection, only to choose an answer. What goes on to a pod is always the bytes as they came.
import { MAX_HEAD_BYTES } from './limits.ts';

export interface RequestHead {
  method: string;
  /** Without the query. */
  path: string;
  userAgent: string;
  /** A person is waiting for this page, and asking for it again does no harm. */
  isNavigation: boolean;
}

/**
 * `unclear`: nothing yet, or too little to tell. `partial`: an HTTP/1 request whose head is not complete.
 * `opaque`: any other protocol, such as TLS, HTTP/2 or a database's.
 */
export type Opening = { type: 'unclear' | 'partial' | 'tooLarge' | 'opaque' } | { type: 'http'; head: RequestHead };

const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'];
const REQUEST_LINE = /^([A-Z]{3,20}) (\S+) HTTP\/1\.[01]\r?\n/;

/** `text` has one character for each byte. */
export function readOpening(text: string): Opening {
  const [line, method = '', target = ''] = REQUEST_LINE.exec(text) ?? [];
  if (line === undefined) {
    const mayBeHttp = METHODS.some((one) => `${one} `.startsWith(text.slice(0, one.length + 1)));
    if (!mayBeHttp || text.includes('\n')) return { type: 'opaque' };
    return { type: text.length > MAX_HEAD_BYTES ? 'tooLarge' : 'unclear' };
  }
  const end = text.slice(0, MAX_HEAD_BYTES).search(/\n\r?\n/);
  if (end < 0) return { type: text.length > MAX_HEAD_BYTES ? 'tooLarge' : 'partial' };

  const lines = text.slice(line.length, end).toLowerCase().split('\n');
  const header = (name: string): string | undefined =>
    lines
      .find((one) => one.startsWith(`${name}:`))
      ?.slice(name.length + 1)
      .trim();
  const isNavigation =
    method === 'GET' &&
    header('upgrade') === undefined &&
    header('accept')?.includes('text/html') === true &&
    header('user-agent')?.startsWith('mozilla/') === true &&
    (header('sec-fetch-mode') ?? 'navigate') === 'navigate';
  const path = target.replace(/^https?:\/\/[^/]*/i, '').replace(/\?.*/, '');
  return { type: 'http', head: { method, path, userAgent: header('user-agent') ?? '', isNavigation } };
}
