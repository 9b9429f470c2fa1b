import * as z from 'zod';
import { isFailure } from '../../domain/errors.ts';
import { CHANNEL_ANNOTATION } from '../../domain/notifications/notice.ts';
import { channelNameSchema } from '../../domain/notifications/schema.ts';
import type { Call } from '../client/api.ts';
import type { Cluster } from '../client/cluster.ts';
import { NAMESPACES } from '../client/resource.ts';

const namespaceSchema = z.object({
  metadata: z.object({ name: z.string(), annotations: z.record(z.string(), z.string()).default({}) }),
});

/** The channels that these namespaces name. An annotation that is no name, such as an address, counts for nothing. */
export async function readChannelNames(
  { api }: Cluster,
  namespaces: readonly string[],
  call: Call,
): Promise<Array<[string, string]>> {
  const nameOf = (object: unknown): Array<[string, string]> => {
    const { name, annotations } = namespaceSchema.parse(object).metadata;
    const channel = namespaces.includes(name)
      ? channelNameSchema.safeParse(annotations[CHANNEL_ANNOTATION]).data
      : undefined;
    return channel === undefined ? [] : [[name, channel]];
  };
  const fieldSelector =
    namespaces.length === 1 ? `metadata.name=${namespaces[0]?.replace(/[\\,=]/g, '\\$&')}` : undefined;
  try {
    return (
      await api.list({ resource: NAMESPACES }, nameOf, { ...call, fieldSelector, metadataOnly: true })
    ).items.flat();
  } catch (error) {
    if (isFailure(error, 'Forbidden')) return [];
    throw error;
  }
}
