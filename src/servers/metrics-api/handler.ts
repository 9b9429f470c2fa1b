import type { IncomingMessage, RequestListener } from 'node:http';
import { messageOf } from '../../domain/errors.ts';
import type { Authorizer } from './authorizer.ts';
import { authenticate, type FrontProxy } from './front-proxy.ts';
import type { ScheduleMetrics } from './metrics.ts';
import { routeOf } from './routes.ts';
import { StatusError } from './status.ts';

interface Parts {
  metrics: ScheduleMetrics;
  authorizer: Authorizer;
  /** As the cluster describes it now. While it does not, nobody is trusted. */
  frontProxy: () => FrontProxy | undefined;
}

/** Probes are answered for anyone, and tell nothing but the verdict. All else is for the front proxy. */
export function requestHandler(parts: Parts): RequestListener {
  return (request, response) => {
    const send = (code: number, type: string, body: string): void => {
      response.writeHead(code, { 'Content-Type': type, 'Content-Length': Buffer.byteLength(body) }).end(body);
    };
    const probe = /^\/(livez|healthz|readyz)(?:\?|$)/.exec(request.url ?? '')?.[1];
    if (probe !== undefined) {
      const isWell = probe !== 'readyz' || (parts.metrics.failure === undefined && parts.frontProxy() !== undefined);
      return isWell ? send(200, 'text/plain', 'ok') : send(503, 'text/plain', 'not ready');
    }
    answer(parts, request).then(
      (body) => send(200, 'application/json', JSON.stringify(body)),
      (error: unknown) => {
        const refusal = error instanceof StatusError ? error : new StatusError(503, messageOf(error));
        send(refusal.code, 'application/json', JSON.stringify(refusal.toStatus()));
      },
    );
  };
}

async function answer({ metrics, authorizer, frontProxy }: Parts, request: IncomingMessage): Promise<object> {
  const proxy = frontProxy();
  if (proxy === undefined) throw new StatusError(401, 'the cluster names no front proxy');
  const user = authenticate(request, proxy);
  if (request.method !== 'GET') throw new StatusError(405, 'metrics can only be read');
  const route = routeOf(request.url ?? '');
  await authorizer.authorize(user, route);
  return metrics.answer(route, Date.now());
}
