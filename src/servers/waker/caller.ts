import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { SECOND } from '../../domain/duration.ts';
import { MAX_HEAD_BYTES } from '../../domain/waker/limits.ts';
import { readOpening, type Opening } from '../../domain/waker/opening.ts';
import { formatReply, type Reply } from '../../domain/waker/replies.ts';

/** A side that has vanished is noticed, and so keeps nothing awake. Either side may finish sending before the other. */
export const SOCKET_OPTIONS = {
  allowHalfOpen: true,
  noDelay: true,
  keepAlive: true,
  keepAliveInitialDelay: 60 * SECOND,
};

const DIAL_TIME = 2 * SECOND;
/** To close with bytes unread would reset the connection, and the caller could lose the reply. */
const LINGER = 2 * SECOND;

/** One connection to a waker. It keeps what the caller has sent until there is a pod to give it to. */
export class Caller {
  readonly portName: string;
  readonly address: string;
  readonly acceptedAt = Date.now();
  opening: Opening = { type: 'unclear' };
  readonly #socket: Socket;
  #received = Buffer.alloc(0);

  constructor(socket: Socket, portName: string) {
    this.#socket = socket.on('error', () => undefined);
    this.portName = portName;
    this.address = socket.remoteAddress ?? '';
  }

  get hasEnded(): boolean {
    return this.#socket.readableEnded;
  }

  /** Begins to read. `onNews` is called when the caller has sent more, or has finished sending. */
  listen(onNews: () => void, onClose: () => void): void {
    const onData = (chunk: Buffer): void => {
      this.#received = Buffer.concat([this.#received, chunk]);
      if (this.#received.length > MAX_HEAD_BYTES) this.#socket.pause();
      if (this.opening.type !== 'unclear' && this.opening.type !== 'partial') return;
      this.opening = readOpening(this.#received.toString('latin1'));
      onNews();
    };
    this.#socket.on('data', onData).on('end', onNews).on('close', onClose);
  }

  /** Answers a caller that speaks HTTP/1, and hangs up on any other. */
  answer(reply: Reply): void {
    const { opening } = this;
    if (opening.type === 'unclear' || opening.type === 'opaque') return this.close();
    this.#socket.removeAllListeners('data').resume();
    this.#socket.end(formatReply(reply, opening.type === 'http' ? opening.head.method : undefined));
    setTimeout(() => this.close(), LINGER).unref();
  }

  close(): void {
    this.#socket.destroy();
  }

  /** False if the pod does not take the connection. Nothing has been sent then, so it is safe to try another. */
  async forwardTo(host: string, port: number): Promise<boolean> {
    const caller = this.#socket;
    const pod = connect({ ...SOCKET_OPTIONS, host, port, timeout: DIAL_TIME });
    pod.on('error', () => undefined).once('timeout', () => pod.destroy(new Error('the pod did not answer')));
    const isConnected = await once(pod, 'connect').then(
      () => true,
      () => false,
    );
    if (!isConnected || caller.destroyed) {
      pod.destroy();
      return false;
    }
    pod.setTimeout(0);
    caller.removeAllListeners('data');
    if (this.#received.length > 0) pod.write(this.#received);
    this.#received = Buffer.alloc(0);
    caller.pipe(pod).pipe(caller);
    // After an orderly end, what is still buffered must go out.
    pod.on('close', (hadError) => hadError && caller.destroy());
    caller.on('close', () => (caller.readableEnded && caller.writableFinished ? pod.destroySoon() : pod.destroy()));
    return true;
  }
}
