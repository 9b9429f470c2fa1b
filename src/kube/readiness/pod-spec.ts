import * as z from 'zod';
import { parseQuantity } from '../../domain/quantity.ts';
import type { Amounts, Container, PodSpec } from '../../domain/readiness/pod-cost.ts';
import { textAcceptedBy } from '../../domain/validate.ts';

const quantity = z.union([z.number(), textAcceptedBy(parseQuantity).transform(parseQuantity)]);

export const amountsSchema: z.ZodDefault<z.ZodType<Amounts>> = z.record(z.string(), quantity).default({});

const resources = z.object({ requests: amountsSchema, limits: amountsSchema });
const containers = z
  .array(z.object({ name: z.string(), restartPolicy: z.string().optional(), resources: resources.prefault({}) }))
  .default([]);

/** The `spec` of a pod, or of a pod template. */
export const podSpecSchema: z.ZodType<PodSpec> = z
  .object({
    containers,
    initContainers: containers,
    resources: resources.optional(),
    overhead: amountsSchema,
    priorityClassName: z.string().optional(),
    activeDeadlineSeconds: z.number().optional(),
  })
  .transform(({ containers, initContainers, ...rest }) => ({
    ...rest,
    containers: [
      ...initContainers.map(({ name, restartPolicy, resources }): Container => ({
        name,
        role: restartPolicy === 'Always' ? 'sidecar' : 'init',
        ...resources,
      })),
      ...containers.map(({ name, resources }): Container => ({ name, role: 'main', ...resources })),
    ],
  }));
