import * as z from 'zod';
import { attributionFields } from '../attribution.ts';
import { DNS_LABEL } from '../labels.ts';
import { fields } from '../validate.ts';
import { MOST_OBJECTS, NOTICE_TYPES, type Dispatch } from './notice.ts';

export const FORMATS = ['slack', 'cloudevents'] as const;

export const channelNameSchema: z.ZodString = z
  .string()
  .trim()
  .toLowerCase()
  .max(63, { error: 'must be at most 63 characters', abort: true })
  .regex(DNS_LABEL, "must be the name of one of the worker's channels, such as team-shop, and not an address");

export const formatSchema = z.string().trim().toLowerCase().pipe(z.enum(FORMATS));

const channelSchema = fields({
  url: z
    .string()
    .trim()
    .pipe(z.url({ protocol: /^https?$/, error: 'must be an http or https URL' })),
  format: formatSchema.default('slack'),
  key: z.string().trim().min(16).max(1024).optional(),
}).refine(({ format, key }) => format !== 'cloudevents' || key !== undefined, {
  path: ['key'],
  error: 'is required, since CloudEvents are signed',
});

/** Where notices go. Nothing of it may enter a history or a log. */
export type Channel = z.output<typeof channelSchema>;

export { channelSchema };

const short = z.string().max(1000);

/** Any Temporal client can start the workflow `notify`. */
export const dispatchSchema: z.ZodType<Dispatch> = fields({
  notice: fields({
    type: z.enum(NOTICE_TYPES),
    owner: short,
    cluster: short.optional(),
    summary: short,
    ...attributionFields,
    approvedBy: short.optional(),
    objects: z
      .array(
        fields({
          namespace: short.optional(),
          kind: short.optional(),
          name: short.optional(),
          message: short,
          cause: short.optional(),
        }),
      )
      .max(MOST_OBJECTS),
    omitted: z.int().min(0).optional(),
    command: z.string().max(2000),
  }),
  channel: channelNameSchema.optional(),
  cluster: z.object({ context: short, name: short, taskQueue: short.optional() }).optional(),
});
