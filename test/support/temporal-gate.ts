// Puts TLS in front of the sandbox's Temporal, which has none, and demands what a production frontend would.
import { once } from 'node:events';
import { connect, createSecureServer, type IncomingHttpHeaders, type ServerHttp2Session } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { createCertificateAuthority } from '../../src/sandbox/certificates.ts';

export const SERVER_NAME = 'temporal.example.test';

const UNAUTHENTICATED = '16';

export async function startTemporalGate(upstream: string, demands: { certificate?: boolean; apiKey?: string } = {}) {
  const ca = await createCertificateAuthority('temporal-ca');
  const { certificate = false, apiKey } = demands;
  const tls = { ...(await ca.issueServer(SERVER_NAME)), ca: ca.caPem, requestCert: certificate };
  const server = createSecureServer(tls);
  const backend = connect(`http://${upstream}`).on('error', () => undefined);
  const sessions = new Set<ServerHttp2Session>();
  const serverNames = new Set<unknown>();

  server.on('secureConnection', ({ servername }) => serverNames.add(servername));
  server.on('session', (session) => sessions.add(session));
  server.on('stream', (stream, headers) => {
    stream.on('error', () => undefined);
    if (apiKey !== undefined && headers.authorization !== `Bearer ${apiKey}`) {
      const refusal = { 'grpc-status': UNAUTHENTICATED, 'grpc-message': 'the API key is wrong' };
      return stream.respond({ ':status': 200, 'content-type': 'application/grpc', ...refusal }, { endStream: true });
    }
    const request = backend.request({ ...headers, ':scheme': 'http' });
    let trailers: IncomingHttpHeaders = {};
    request.on('error', () => stream.destroy()).on('trailers', (received) => (trailers = received));
    request.on('response', (response) => {
      if (stream.destroyed || stream.closed) return;
      if ('grpc-status' in response) return stream.respond(response, { endStream: true });
      stream.respond(response, { waitForTrailers: true });
      request.pipe(stream).on('wantTrailers', () => stream.sendTrailers(trailers));
    });
    stream.on('close', () => request.destroy()).pipe(request);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    address: `localhost:${(server.address() as AddressInfo).port}`,
    ca,
    serverNames,
    close() {
      for (const session of [...sessions, backend]) session.destroy();
      server.close();
    },
  };
}
