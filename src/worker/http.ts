import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { KubetideError, messageOf } from '../domain/errors.ts';

export interface Reply {
  status: number;
  body: string;
  type?: string;
}

export type Routes = ReadonlyMap<string, () => Reply | Promise<Reply>>;

/** Answers GET and HEAD on these paths, until the returned function is called. */
export async function serveHttp(address: string, port: number, routes: Routes): Promise<() => Promise<void>> {
  const server = createServer({ requestTimeout: 10_000 }, (request, response) => {
    void answer(request, routes).then(({ status, body, type = 'text/plain; charset=utf-8' }) =>
      response.writeHead(status, { 'Content-Type': type, Allow: 'GET, HEAD' }).end(body),
    );
  });
  try {
    await once(server.listen(port, address), 'listening');
  } catch (error) {
    throw new KubetideError('Unavailable', `cannot listen (--http-address, --http-port): ${messageOf(error)}`);
  }
  return async () => {
    const closed = once(server.close(), 'close');
    server.closeAllConnections();
    await closed;
  };
}

async function answer({ method, url = '' }: IncomingMessage, routes: Routes): Promise<Reply> {
  const route = routes.get(url.replace(/\?.*/s, ''));
  if (route === undefined) return { status: 404, body: `try ${[...routes.keys()].join(', ')}\n` };
  if (method !== 'GET' && method !== 'HEAD') return { status: 405, body: 'use GET\n' };
  try {
    return await route();
  } catch (error) {
    return { status: 500, body: `${messageOf(error)}\n` };
  }
}
