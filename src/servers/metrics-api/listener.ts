import { once } from 'node:events';
import type { RequestListener } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { Socket } from 'node:net';
import { createSecureContext, type SecureContext } from 'node:tls';
import { MINUTE, SECOND } from '../../domain/duration.ts';
import { KubetideError, messageOf } from '../../domain/errors.ts';

interface Tls {
  cert: string;
  key: string;
  /** Verifies clients. */
  ca: string;
}

/** Short, since it always runs out: the API server keeps spare connections, which never become idle. */
const DRAIN_TIME = SECOND;

/** An HTTPS server whose certificate and trusted authority can change while it runs. */
export class Listener {
  readonly #server: Server;
  readonly #sockets = new Set<Socket>();
  #tls: Tls;
  #context: SecureContext;

  constructor(tls: Tls, onRequest: RequestListener) {
    this.#tls = tls;
    this.#context = contextOf(tls);
    this.#server = createServer(
      {
        ...tls,
        // Only a context given here can have an intermediate authority as its root. The API server always sends a name.
        SNICallback: (_name, use) => use(null, this.#context),
        // The kubelet's probes have no certificate, so each request is checked instead of the handshake.
        requestCert: true,
        rejectUnauthorized: false,
        handshakeTimeout: 10 * SECOND,
        // Longer than the API server keeps an idle connection.
        keepAliveTimeout: 2 * MINUTE,
        // A user may be in hundreds of groups.
        maxHeaderSize: 2 ** 18,
      },
      onRequest,
    );
    this.#server.on('connection', (socket: Socket) => {
      this.#sockets.add(socket);
      socket.on('close', () => this.#sockets.delete(socket));
    });
  }

  /** No address: all of them. */
  async listen(address: string | undefined, port: number): Promise<void> {
    try {
      await once(this.#server.listen(port, address), 'listening');
    } catch (error) {
      throw new KubetideError('Unavailable', `cannot listen (--address, --port): ${messageOf(error)}`);
    }
  }

  /** A connection that another authority verified is dropped, so that it must prove itself again. */
  use(tls: Tls): void {
    const before = this.#tls;
    this.#context = contextOf(tls);
    this.#tls = tls;
    this.#server.setSecureContext(tls);
    if (tls.ca !== before.ca) this.#dropConnections();
  }

  /** Lets requests in flight finish. */
  async close(): Promise<void> {
    const timer = setTimeout(() => this.#dropConnections(), DRAIN_TIME);
    await new Promise((resolve) => this.#server.close(resolve));
    clearTimeout(timer);
  }

  #dropConnections(): void {
    for (const socket of this.#sockets) socket.destroy();
  }
}

function contextOf(tls: Tls): SecureContext {
  return createSecureContext({ ...tls, allowPartialTrustChain: true });
}
