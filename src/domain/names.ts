import * as z from 'zod';
import { DNS_LABEL, DNS_SUBDOMAIN, LABEL_VALUE } from './labels.ts';

export { isLabelKey, isLabelValue } from './labels.ts';

function nameSchema(pattern: RegExp, maxLength: number, rule: string): z.ZodString {
  return z
    .string()
    .trim()
    .max(maxLength, { error: `must be at most ${maxLength} characters`, abort: true })
    .regex(pattern, `must be ${rule}`);
}

export const namespaceSchema: z.ZodString = nameSchema(
  DNS_LABEL,
  63,
  'a namespace: lower-case letters, digits and "-", with a letter or digit at each end',
);

export const objectNameSchema: z.ZodString = nameSchema(
  DNS_SUBDOMAIN,
  253,
  'a Kubernetes name: lower-case letters, digits, "-" and ".", with a letter or digit at each end',
);

/** May be empty, as in Kubernetes. */
export const labelValueSchema: z.ZodString = nameSchema(
  LABEL_VALUE,
  63,
  'a label value: letters, digits, "-", "_" and ".", with a letter or digit at each end',
);

const KIND = /^[A-Za-z][-A-Za-z0-9]*(\.[A-Za-z0-9][-A-Za-z0-9]*)*$/;

/** A kind as kubectl takes it. Discovery decides what it names. */
export const kindSchema: z.ZodString = nameSchema(
  KIND,
  317,
  'a kind such as Deployment, deploy or rollouts.argoproj.io',
);

/** One of a target's `kinds`, where `*` is every described kind that runs pods. */
export const kindOrEverySchema: z.ZodString = nameSchema(
  new RegExp(`^\\*$|${KIND.source}`),
  317,
  'a kind such as Deployment, deploy or rollouts.argoproj.io, or "*"',
);

export const apiVersionSchema: z.ZodString = nameSchema(
  /^([a-z0-9][-a-z0-9.]*\/)?[a-z][-a-z0-9]*$/,
  317,
  'an API version such as apps/v1',
);

/** A kubeconfig context, or a glob over contexts. A kubeconfig allows nearly any text there. */
export const clusterGlobSchema: z.ZodString = nameSchema(
  // oxlint-disable-next-line no-control-regex -- refusing control characters is the point
  /^[^\u0000-\u001f\u007f-\u009f]+$/,
  512,
  'the name of a kubeconfig context',
);
