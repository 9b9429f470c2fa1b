// A TCP relay on loopback, which can cut one worker off from Temporal.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';

export async function startRelay(address: string) {
  const [host, port] = address.split(':');
  const sockets = new Set<Socket>();
  let isCut = false;
  const server = createServer({ noDelay: true }, (socket) => {
    if (isCut) return void socket.destroy();
    sockets.add(socket);
    pipeline(socket, connect({ host, port: Number(port), noDelay: true }), socket, () => sockets.delete(socket));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const drop = () => sockets.forEach((socket) => socket.destroy());
  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    async cutWhile(work: () => Promise<unknown>) {
      isCut = true;
      drop();
      await work().finally(() => (isCut = false));
    },
    close() {
      server.close();
      drop();
    },
  };
}
