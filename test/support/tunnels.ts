// Proxies on loopback that tunnel to one port, whatever host they are asked for, and note what they were asked.
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net, { type AddressInfo, type Socket } from 'node:net';

async function listen(server: net.Server, asked: string[]) {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => undefined)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  return { address: `127.0.0.1:${(server.address() as AddressInfo).port}`, asked, close };
}

function tunnel(client: Socket, port: number) {
  const upstream = net.connect(port, '127.0.0.1').on('error', () => client.destroy());
  client
    .on('error', () => upstream.destroy())
    .pipe(upstream)
    .pipe(client);
}

/** HTTP CONNECT. With a `login`, as `user:password`, it refuses whoever lacks it. */
export function startConnectProxy(port: number, { login, tls }: { login?: string; tls?: object } = {}) {
  const asked: string[] = [];
  const server = tls ? https.createServer(tls) : http.createServer();
  server.on('connect', ({ url, headers }, client) => {
    if (login && headers['proxy-authorization'] !== `Basic ${btoa(login)}`) {
      return void client.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    }
    asked.push(url.replace(/:\d+$/, ''));
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    tunnel(client, port);
  });
  return listen(server, asked);
}

/** SOCKS 5 without authentication. A client that has resolved the name itself is noted as `(an address)`. */
export function startSocksProxy(port: number) {
  const asked: string[] = [];
  const server = net.createServer((client) =>
    client.once('data', () => {
      client.write(Buffer.from([5, 0]));
      client.once('data', (request) => {
        asked.push(request[3] === 3 ? request.subarray(5, 5 + request[4]).toString() : '(an address)');
        client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
        tunnel(client, port);
      });
    }),
  );
  return listen(server, asked);
}
