import { createInterface } from 'node:readline';
import type { V1Status } from '@kubernetes/client-node';
import * as z from 'zod';
import { schemaOf } from '../../domain/wire.ts';
import { acceptMetadata, type Api, type ListOptions } from './api.ts';
import { ApiError, parseJson } from './errors.ts';
import { pathOf, type Address } from './resource.ts';

export interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: unknown;
}

/** The server ends each watch after this long, so one that outlives it has fallen silent, and is replaced. */
const RENEWAL_SECONDS = 20;
const SILENCE_ALLOWANCE = 4000;

const eventSchema = z.object({
  type: z.enum(['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK', 'ERROR']),
  object: z.unknown(),
});
const errorSchema = schemaOf<V1Status>()(z.object({ code: z.number() }));

interface WatchOptions extends ListOptions {
  context: string;
  resourceVersion: string;
  onOpen: () => void;
  onEvent: (event: WatchEvent) => void;
}

/** One watch request. Resolves when the server ends it, and rejects when it breaks or falls silent. */
export async function watchOnce(api: Api, address: Address, options: WatchOptions): Promise<void> {
  const { labelSelector, fieldSelector, resourceVersion, signal } = options;
  const watch = { watch: 'true', allowWatchBookmarks: 'true', timeoutSeconds: String(RENEWAL_SECONDS) };
  const response = await api.stream({
    method: 'GET',
    path: pathOf(address),
    query: { ...watch, labelSelector, fieldSelector, resourceVersion },
    accept: options.metadataOnly ? acceptMetadata('PartialObjectMetadata') : undefined,
    timeout: RENEWAL_SECONDS * 1000 + SILENCE_ALLOWANCE,
    priority: 'urgent',
    signal,
  });
  options.onOpen();

  try {
    for await (const line of createInterface(response)) {
      const { type, object } = eventSchema.parse(parseJson(line));
      if (type !== 'ERROR') options.onEvent({ type, object });
      else throw new ApiError(options.context, errorSchema.parse(object).code, JSON.stringify(object));
    }
  } finally {
    response.destroy();
  }
}
