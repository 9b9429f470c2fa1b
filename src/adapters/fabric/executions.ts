// A client for the one call of Perper's Fabric that a scaler needs.
import { Client, credentials, status } from '@grpc/grpc-js';
import { fromJSON, type MethodDefinition } from '@grpc/proto-loader';
import * as z from 'zod';
import type { Execution } from '../../domain/agents/registry.ts';
import { MINUTE, SECOND } from '../../domain/duration.ts';
import { KubetideError } from '../../domain/errors.ts';

const MESSAGES = {
  ExecutionsRequest: { fields: { agent: { id: 1, type: 'string' } } },
  ExecutionsResponse: {
    fields: {
      instance: { id: 2, type: 'string' },
      execution: { id: 4, type: 'string' },
      cancelled: { id: 5, type: 'bool' },
      startOfStream: { id: 10, type: 'bool' },
    },
  },
};

const CALL = {
  requestType: 'ExecutionsRequest',
  responseType: 'ExecutionsResponse',
  responseStream: true,
  comment: '',
};

const CHANNEL = {
  // Finds a peer that has vanished. gRPC servers hang up on pings more frequent than one in five minutes.
  'grpc.keepalive_time_ms': 5 * MINUTE + 10 * SECOND,
  'grpc.keepalive_timeout_ms': 20 * SECOND,
  // A shared connection would bring its own back-off.
  'grpc.use_local_subchannel_pool': 1,
};

/** A snapshot comes in one go, so one that pauses this long has stalled. */
const SNAPSHOT_SILENCE = 30 * SECOND;

// The executions of the agent "Registry" stand for the instances of all others, so each name is one level off.
const responseSchema = z
  .object({ instance: z.string(), execution: z.string(), cancelled: z.boolean(), startOfStream: z.boolean() })
  .transform(({ instance, execution, cancelled, startOfStream }): Execution => ({
    agent: instance,
    id: execution,
    ended: cancelled,
    endsSnapshot: startOfStream,
  }));

/**
 * Every running instance, the end of the snapshot, then each change. It ends only by throwing `Unavailable`, whose
 * message never holds the address; its `cause` may.
 */
export async function* executions(
  address: string,
  signal: AbortSignal,
  silence: number = SNAPSHOT_SILENCE,
): AsyncGenerator<Execution, never> {
  signal.throwIfAborted();
  const { path, requestSerialize, responseDeserialize } = executionsMethod();
  const client = new Client(address, credentials.createInsecure(), CHANNEL);
  const stream = client.makeServerStreamRequest(path, requestSerialize, responseDeserialize, { agent: 'Registry' });
  // Cancelling raises an error after the loop below has stopped listening.
  stream.on('error', () => undefined);
  const cancel = (): void => stream.cancel();
  signal.addEventListener('abort', cancel);
  let isInSnapshot = true;
  let hasStalled = false;
  const stall = setTimeout(() => {
    hasStalled = true;
    cancel();
  }, silence);
  try {
    for await (const response of stream) {
      const execution = responseSchema.parse(response);
      isInSnapshot &&= !execution.endsSnapshot;
      if (isInSnapshot) stall.refresh();
      else clearTimeout(stall);
      yield execution;
    }
  } catch (cause) {
    signal.throwIfAborted();
    const message = hasStalled
      ? `Fabric fell silent for ${silence / SECOND} s before the end of its snapshot`
      : `the stream from Fabric (--fabric-address) failed: ${codeOf(cause)}`;
    throw new KubetideError('Unavailable', message, { cause });
  } finally {
    clearTimeout(stall);
    signal.removeEventListener('abort', cancel);
    cancel();
    client.close();
  }
  throw new KubetideError('Unavailable', 'Fabric ended its stream');
}

function executionsMethod(): MethodDefinition<object, object> {
  const perper = { nested: { ...MESSAGES, Fabric: { methods: { Executions: CALL } } } };
  const service = fromJSON({ nested: { perper } }, { defaults: true })['perper.Fabric'];
  const method = service !== undefined && 'Executions' in service ? service['Executions'] : undefined;
  if (method === undefined) throw new Error('perper.Fabric has no method Executions');
  return method;
}

function codeOf(error: unknown): string {
  const code = z.object({ code: z.number() }).safeParse(error).data?.code;
  return status[code ?? status.UNKNOWN] ?? 'UNKNOWN';
}
