import { pathToFileURL } from 'node:url';
import type { PayloadCodec } from '@temporalio/common';
import * as z from 'zod';
import { KubetideError, messageOf } from '../domain/errors.ts';

export const CODEC_VARIABLE = 'KUBETIDE_PAYLOAD_CODEC';

const methodsSchema = z.object({ encode: z.function(), decode: z.function() });
const codecSchema = z.custom<PayloadCodec>((value) => methodsSchema.safeParse(value).success);
const moduleSchema = z.object({ default: z.union([z.array(codecSchema).min(1), codecSchema]) });

/** The default export of the module that the variable names: one codec, or several in the order in which they encode. */
export async function loadPayloadCodecs(env: NodeJS.ProcessEnv): Promise<PayloadCodec[]> {
  const path = env[CODEC_VARIABLE];
  if (!path) return [];
  try {
    const loaded = moduleSchema.safeParse(await import(pathToFileURL(path).href)).data;
    if (loaded === undefined) throw new Error('its default export must have the methods encode and decode');
    return [loaded.default].flat();
  } catch (error) {
    throw new KubetideError('InvalidInput', `${CODEC_VARIABLE}: ${path}: ${messageOf(error)}`);
  }
}
