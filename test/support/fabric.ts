// A stand-in for Perper's Fabric: real gRPC on loopback. It writes protobuf by hand, from the field numbers, so that
// it shares no definition with the client under test.
import { promisify } from 'node:util';
import { Server, ServerCredentials, status, type ServerWritableStream } from '@grpc/grpc-js';

type Stream = ServerWritableStream<Buffer, Buffer>;

function varint(value: number): number[] {
  return value < 128 ? [value] : [(value % 128) + 128, ...varint(value >> 7)];
}

function text(field: number, value: string) {
  const bytes = Buffer.from(value);
  return value === '' ? [] : [field * 8 + 2, ...varint(bytes.length), ...bytes];
}

const flag = (field: number) => [field * 8, 1];

/** `instance` (2) is the agent, `delegate` (3) is always Run, and `execution` (4) is the id. */
const execution = (agent: string, id: string, cancelled = false) =>
  Buffer.from([...text(2, agent), ...text(3, 'Run'), ...text(4, id), ...(cancelled ? flag(5) : [])]);

const START_OF_STREAM = Buffer.from(flag(10));

/** The request of a scaler: `agent` (1) is Registry, and the other fields have their defaults. */
const REGISTRY_REQUEST = Buffer.from(text(1, 'Registry'));

export async function startFabric() {
  const running = new Map<string, readonly [string, string]>();
  const streams = new Set<Stream>();
  const broadcast = (message: Buffer) => streams.forEach((stream) => stream.write(message));

  const fabric = {
    address: '',
    /** What a new stream gets: all, half the snapshot and then an error, the snapshot without its marker, or nothing. */
    mode: 'healthy' as 'healthy' | 'half' | 'no-marker' | 'down',
    start(agent: string, ...ids: string[]) {
      for (const id of ids) {
        if (!running.has(`${agent}\n${id}`)) broadcast(execution(agent, id));
        running.set(`${agent}\n${id}`, [agent, id]);
      }
    },
    end(agent: string, ...ids: string[]) {
      for (const id of ids) if (running.delete(`${agent}\n${id}`)) broadcast(execution(agent, id, true));
    },
    sendMarker: () => broadcast(START_OF_STREAM),
    endStreams: () => streams.forEach((stream) => streams.delete(stream) && stream.end()),
    openStreams: () => streams.size,
    close: () => server.forceShutdown(),
  };

  function fail(stream: Stream) {
    stream.emit('error', { code: status.UNAVAILABLE, details: `${fabric.address} is going away` });
  }

  function executions(stream: Stream) {
    if (fabric.mode === 'down' || !stream.request.equals(REGISTRY_REQUEST)) return fail(stream);
    const snapshot = [...running.values()].map(([agent, id]) => execution(agent, id));
    const sent = fabric.mode === 'half' ? snapshot.slice(0, snapshot.length / 2) : snapshot;
    for (const message of sent) stream.write(message);
    if (fabric.mode === 'half') return fail(stream);
    if (fabric.mode === 'healthy') stream.write(START_OF_STREAM);
    streams.add(stream);
    stream.on('cancelled', () => streams.delete(stream));
  }

  const server = new Server();
  const same = (bytes: Buffer) => bytes;
  server.register('/perper.Fabric/Executions', executions, same, same, 'serverStream');
  const port = await promisify(server.bindAsync.bind(server))('127.0.0.1:0', ServerCredentials.createInsecure());
  fabric.address = `127.0.0.1:${port}`;
  return fabric;
}

export type Fabric = Awaited<ReturnType<typeof startFabric>>;
