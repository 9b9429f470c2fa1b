import * as z from 'zod';
import { parseDuration } from '../../domain/duration.ts';
import { durationSchema } from '../../domain/duration-schema.ts';

const READY_ANNOTATION = 'sandbox.kubetide.dev/ready';

/** Marks a Pending status as the stand-in's own, which it may later replace. */
const HELD_BACK = `held back by ${READY_ANNOTATION}`;

export const podSchema = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: z.string(),
    uid: z.string(),
    resourceVersion: z.string(),
    deletionTimestamp: z.string().optional(),
    labels: z.record(z.string(), z.string()).default({}),
    annotations: z.record(z.string(), z.string()).default({}),
  }),
  spec: z.object({ containers: z.array(z.object({ name: z.string(), image: z.string().default('') })) }),
  status: z.object({
    phase: z.string(),
    conditions: z.array(z.object({ message: z.string().optional() })).default([]),
    containerStatuses: z.array(z.unknown()).default([]),
  }),
});

export type Pod = z.infer<typeof podSchema>;

interface Step {
  /** The status to write now. */
  status?: object;
  /** When to look at the pod again, in milliseconds from now. */
  after?: number;
}

/** What the kubelet stand-in does next to a pod that it first saw `age` milliseconds ago. */
export function nextStep(pod: Pod, age: number, now: Date): Step {
  const { phase, conditions, containerStatuses } = pod.status;
  const untouched = conditions.length === 0 && containerStatuses.length === 0;
  const heldBack = conditions.some(({ message }) => message === HELD_BACK);
  if (pod.metadata.deletionTimestamp !== undefined || phase !== 'Pending' || !(untouched || heldBack)) return {};

  const wait = (reason: string, message?: string): Step =>
    untouched ? { status: podStatus(pod, now, { reason, message }) } : {};
  const asked = pod.metadata.annotations[READY_ANNOTATION] ?? '0';
  if (asked.trim().toLowerCase() === 'never') return wait('ImagePullBackOff', 'Back-off pulling image');
  if (!durationSchema.safeParse(asked).success) {
    return wait('CreateContainerConfigError', `${READY_ANNOTATION} must be "never" or a duration such as 5s`);
  }
  const after = parseDuration(asked) - age;
  return after > 0 ? { ...wait('ContainerCreating'), after } : { status: podStatus(pod, now) };
}

function podStatus(pod: Pod, now: Date, waiting?: { reason: string; message?: string }): object {
  const time = now.toISOString().replace(/\.\d+Z$/, 'Z');
  const ready = waiting === undefined;
  const readiness = ready ? { status: 'True' } : { status: 'False', reason: 'ContainersNotReady', message: HELD_BACK };
  return {
    phase: ready ? 'Running' : 'Pending',
    startTime: time,
    conditions: [
      ...['PodScheduled', 'Initialized'].map((type) => ({ type, status: 'True', lastTransitionTime: time })),
      ...['ContainersReady', 'Ready'].map((type) => ({ type, ...readiness, lastTransitionTime: time })),
    ],
    containerStatuses: pod.spec.containers.map(({ name, image }) => ({
      name,
      image,
      imageID: '',
      ready,
      started: ready,
      restartCount: 0,
      state: ready ? { running: { startedAt: time } } : { waiting },
    })),
  };
}
