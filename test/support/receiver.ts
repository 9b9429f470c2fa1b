// A webhook receiver on loopback. It stands in for Slack and for a CloudEvents sink, and keeps what it is sent.
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

/** `answer` gives the status for the nth request to a path, or nothing to leave it hanging. */
export async function startReceiver(answer: (path: string, nth: number) => number | undefined = () => 200) {
  const requests: Array<{ path: string; headers: IncomingHttpHeaders; body: string }> = [];
  const server = createServer(async (request, response) => {
    const path = request.url!;
    requests.push({ path, headers: request.headers, body: await text(request) });
    const status = answer(path, requests.filter((one) => one.path === path).length);
    if (status !== undefined) response.writeHead(status).end('ok');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const about = (path: string, word: string) => requests.filter((one) => one.path === path && one.body.includes(word));
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** The requests to a path that have this word in them. */
    about,
    /** Their bodies, for `expect.poll`. */
    heard: (path: string, word: string) => () => about(path, word).map(({ body }) => JSON.parse(body)),
    close: () => server.close().closeAllConnections(),
  };
}
