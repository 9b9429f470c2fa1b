// Runs in a network namespace of its own. It prints a line for each thing that it has shown, and throws if one is not so.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { get } from 'node:https';
import { createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { createServer as createTlsServer } from 'node:tls';
import * as grpc from '@grpc/grpc-js';
import { WebSocket, WebSocketServer } from 'ws';
import { Kubetide } from '../../../src/client/kubetide.ts';
import { waitUntil } from '../../../src/sandbox/process/wait.ts';
import { deployment, statefulSet } from '../../support/manifests.ts';
import { ask, BROWSER, dial, greeterProgram, nextText, webProgram } from '../../support/waker/callers.ts';
import { INGRESS_PORT, keepAsking, startWakerCluster } from '../../support/waker/cluster.ts';
import { onNode, runPods } from '../../support/waker/pods.ts';

const WAKERS = ['192.0.2.1', '192.0.2.2'];
const cluster = await startWakerCluster();
const { admin, untilDiverted, wakes } = cluster;
const certificate = await cluster.cluster.ca.issueServer();

const asIs = (bytes: Buffer) => bytes;
const ECHO = {
  path: '/test.Echo/Say',
  requestSerialize: asIs,
  requestDeserialize: asIs,
  responseSerialize: asIs,
  responseDeserialize: asIs,
};

function grpcProgram() {
  const server = new grpc.Server();
  server.addService(
    { say: { ...ECHO, requestStream: false, responseStream: false } },
    { say: ({ request }, reply) => reply(null, request) },
  );
  const injector = server.createConnectionInjector(grpc.ServerCredentials.createInsecure());
  return createServer((socket) => injector.injectConnection(socket));
}

const seen: string[] = [];
function programs({ metadata }) {
  if (metadata.labels.app === 'db') return { 3306: greeterProgram() };
  const server = webProgram(seen);
  new WebSocketServer({ server }).on('connection', (socket) => socket.on('message', (data) => socket.send(data)));
  const secure = createTlsServer(certificate, (socket) =>
    socket
      .on('error', () => undefined)
      .resume()
      .end('HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nsecret'),
  );
  return { 8080: server, 9090: grpcProgram(), 8443: secure };
}

let databaseMayStart = Promise.resolve();
const starting = ({ metadata }) => (metadata.labels.app === 'db' ? databaseMayStart : Promise.resolve());
void runPods(admin, { programs, starting }, new AbortController().signal);

// The first to start leads, so the survivor has to take over.
const leader = await cluster.startWaker(WAKERS[0]);
const [survivor, worker] = await Promise.all([cluster.startWaker(WAKERS[1]), cluster.starting]);
process.on(
  'exit',
  (code) => code === 0 || console.error([leader.log(), survivor.log(), worker.log().slice(-4000)].join('\n')),
);

for (const name of ['shop', 'capped']) await admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
await admin.create(onNode(statefulSet({ namespace: 'shop', name: 'db', replicas: 1 })));
await admin.create(onNode(deployment({ namespace: 'shop', name: 'web', replicas: 2 })));
await admin.create(onNode(deployment({ namespace: 'capped', name: 'web', replicas: 1 })));
const HTTP = { name: 'http', port: 80, targetPort: 8080 };
const [web, db, capped] = await Promise.all([
  cluster.expose('shop', 'web', [HTTP, { name: 'grpc', port: 9090 }, { name: 'https', port: 443, targetPort: 8443 }]),
  cluster.expose('shop', 'db', [{ name: 'mysql', port: 3306 }]),
  cluster.expose('capped', 'web', [HTTP]),
]);
const inside = { host: web, port: 80 };
const outside = { port: INGRESS_PORT, headers: { host: 'web.shop' } };
await waitUntil('the awake application answered', async () => (await ask(outside)).body === 'GET / 0');

const targets = [
  { namespace: 'shop', kind: 'StatefulSet', order: 1 },
  { namespace: 'shop', kind: 'Deployment', order: 2 },
];
await cluster.putToSleep('shop', targets, { wakeOnConnect: { for: '30m' } });
await cluster.putToSleep('capped', [{ namespace: 'capped' }], {
  enforce: true,
  maxWake: '12s',
  wakeOnConnect: { for: '30m' },
});
await Promise.all([untilDiverted('shop', 2, WAKERS), untilDiverted('capped', 1, WAKERS)]);
await waitUntil('the pods were gone', async () => (await admin.list('/api/v1/pods')).length === 0);
await delay(2000);

for (const route of [inside, outside]) assert.equal((await ask({ ...route, path: '/healthz' })).body, '# asleep\n');
(await dial(3306, db)).destroy();
await delay(500);
assert.deepEqual(await wakes('shop'), []);
console.log('a probe wakes nothing');

assert.equal((await ask({ host: capped, port: 80 })).body, 'GET / 0');

let letDatabaseStart = () => {};
databaseMayStart = new Promise((resolve) => (letDatabaseStart = resolve));
const page = await ask({ ...outside, headers: { ...outside.headers, ...BROWSER } });
assert.equal(page.status, 503);
assert.match(page.body, /Waking shop/);
assert.doesNotMatch(page.body, /capped/);
console.log('a browser gets the page');

const early = await Promise.all(Array.from({ length: 24 }, () => dial(3306, db)));
const earlyGreetings = early.map(nextText);
await waitUntil(
  'both wakers held callers',
  async () => (await leader.metric('held_connections')) + (await survivor.metric('held_connections')) === early.length,
);
const heldBySurvivor = await survivor.metric('held_connections');
leader.child.kill('SIGKILL');
const killedAt = Date.now();
await untilDiverted('shop', 2, [WAKERS[1]]);
assert.ok(Date.now() - killedAt < 15_000);
console.log('a killed waker leaves the slices');
await delay(2000);

async function overWebSocket(url: string, headers = {}) {
  const socket = new WebSocket(url, { headers });
  await once(socket, 'open');
  return async () => {
    socket.send('hello');
    return String((await once(socket, 'message'))[0]);
  };
}

const overGrpc = () =>
  new Promise((resolve, reject) => {
    const client = new grpc.Client(`ipv4:${web}:9090`, grpc.credentials.createInsecure(), {
      'grpc.enable_http_proxy': 0,
    });
    client.makeUnaryRequest(ECHO.path, asIs, asIs, Buffer.from('hello'), (error, reply) =>
      error ? reject(error) : resolve(String(reply)),
    );
  });

const overTls = () =>
  new Promise((resolve, reject) => {
    const options = { host: web, ca: cluster.cluster.caPem, servername: 'localhost', agent: false };
    get(options, (response) => resolve(text(response))).on('error', reject);
  });

const upload = { method: 'POST', body: 'x'.repeat(1_000_000) };
const held = Promise.all([
  ask({ ...inside, ...upload, path: '/inside' }).then(({ body }) => body),
  ask({ ...outside, ...upload, path: '/outside' }).then(({ body }) => body),
  overGrpc(),
  overTls(),
  dial(3306, db).then(nextText),
]);
const sockets = Promise.all([
  overWebSocket(`ws://${web}`),
  overWebSocket(`ws://127.0.0.1:${INGRESS_PORT}`, outside.headers),
]);
const stopAsking = keepAsking([inside, outside], 2);
await waitUntil('all were held', async () => (await survivor.metric('held_connections')) >= heldBySurvivor + 11);
letDatabaseStart();
assert.deepEqual(await held, ['POST /inside 1000000', 'POST /outside 1000000', 'hello', 'secret', '220 ready\r\n']);
// Those of the killed waker were closed, and none hangs.
assert.equal((await Promise.all(earlyGreetings)).filter((greeting) => greeting !== '').length, heldBySurvivor);
console.log('every protocol is held, and then answered');

await untilDiverted('shop', 0);
await delay(2000);
assert.deepEqual((await stopAsking()).failures, []);
for (const echo of await sockets) assert.equal(await echo(), 'hello');
const posts = seen.filter((line) => line.startsWith('POST'));
assert.equal(new Set(posts).size, posts.length);
console.log('no request is lost in the hand-back, or sent twice');

const [wake, ...others] = await wakes('shop');
assert.deepEqual(others, []);
const by = 'system:serviceaccount:kubetide:kubetide-waker';
assert.deepEqual([wake.spec.requestedBy, wake.status.verified], [by, true]);
const client = await Kubetide.connect({ env: cluster.env });
const history = await client.history({ namespace: 'shop' });
assert.ok(history.some((entry) => entry.by === by && entry.reason === 'a connection to Service web'));
console.log('there was one Wake, in the verified name of the wakers');

await untilDiverted('capped', 1, [WAKERS[1]]);
// The slice comes before the pod goes, and until kube-proxy has heard of that, the pod still answers some callers.
await waitUntil('its pod was gone', async () => (await admin.list('/api/v1/namespaces/capped/pods')).length === 0);
await delay(2000);
await waitUntil('it was refused', async () =>
  /used all the time awake/.test((await ask({ host: capped, port: 80 })).body),
);
const wakesSoFar = (await wakes('capped')).length;
assert.equal((await ask({ host: capped, port: 80 })).status, 503);
assert.equal((await wakes('capped')).length, wakesSoFar);
console.log('an enforced ceiling stays once maxWake is used up');

survivor.child.kill('SIGKILL');
const desertedAt = Date.now();
await untilDiverted(undefined, 0);
assert.ok(Date.now() - desertedAt < 30_000);
console.log('the worker removes the slices when every waker is dead');
process.exit(0);
