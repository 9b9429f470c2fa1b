// Callers, and programs for them to reach, for the tests of the waker.
import { once } from 'node:events';
import { createServer as createHttpServer, request, type IncomingHttpHeaders, type RequestOptions } from 'node:http';
import { connect, createServer, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';

export const BROWSER = { accept: 'text/html,*/*;q=0.8', 'user-agent': 'Mozilla/5.0 (X11; Linux x86_64) Chrome/140.0' };

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
}

/** One request, on a connection of its own unless it is given an agent. */
export function ask({ body, ...options }: RequestOptions & { body?: string }): Promise<Answer> {
  return new Promise((resolve, reject) => {
    request({ host: '127.0.0.1', agent: false, ...options }, (response) => {
      const { statusCode: status = 0, headers } = response;
      text(response).then((received) => resolve({ status, headers, body: received }), reject);
    })
      .on('error', reject)
      .end(body);
  });
}

/** An application that answers `METHOD PATH BYTES`, and remembers each answer. */
export function webProgram(seen: string[] = []) {
  return createHttpServer((incoming, response) => {
    text(incoming).then(
      (body) => response.end(seen[seen.push(`${incoming.method} ${incoming.url} ${body.length}`) - 1]),
      () => undefined,
    );
  });
}

/** Like MySQL or a mail server, it speaks first. After that it echoes. */
export function greeterProgram() {
  return createServer({ allowHalfOpen: true }, (socket) => {
    socket.on('error', () => undefined).write('220 ready\r\n');
    socket.pipe(socket);
  });
}

export async function dial(port: number, host = '127.0.0.1') {
  const socket = connect({ port, host, allowHalfOpen: true });
  await once(socket, 'connect');
  return socket.setEncoding('utf8').on('error', () => undefined);
}

/** The next piece that arrives, or nothing if the other side hangs up first. */
export function nextText(socket: Socket): Promise<string> {
  return new Promise((resolve) => {
    const done = (received = '') => {
      socket.pause().off('data', done).off('end', done).off('close', gone);
      resolve(received);
    };
    const gone = () => done();
    socket.on('data', done).on('end', done).on('close', gone).resume();
  });
}
