import { calendarAt, transitions } from '../../src/domain/calendar/calendar.ts';
import { importPolicies, type ImportOptions } from '../../src/domain/import/import.ts';
import { sourceObjectSchema } from '../../src/domain/import/source.ts';
import type { Policy } from '../../src/domain/policies/schema.ts';

export const NOW = Date.parse('2027-03-20T12:00Z');

export const object = (apiVersion: string, kind: string, metadata: object, rest: object = {}) => ({
  apiVersion,
  kind,
  metadata: { name: 'web', namespace: 'shop', ...metadata },
  ...rest,
});

/** An object with downscaler annotations, given without their prefix. */
export const annotated = (kind: string, name: string, values: Record<string, string> = {}, rest: object = {}) => {
  const annotations = Object.fromEntries(Object.entries(values).map(([key, value]) => [`downscaler/${key}`, value]));
  return object(kind === 'Namespace' ? 'v1' : 'apps/v1', kind, { name, annotations }, rest);
};

export const scaledObject = (crons: object[], spec: object = {}, others = ['kafka']) => {
  const cron = { timezone: 'Europe/Berlin', start: '0 8 * * *', end: '0 18 * * *', desiredReplicas: '10' };
  const triggers = [
    ...crons.map((metadata) => ({ type: 'cron', metadata: { ...cron, ...metadata } })),
    ...others.map((type) => ({ type })),
  ];
  return object(
    'keda.sh/v1alpha1',
    'ScaledObject',
    {},
    { spec: { scaleTargetRef: { name: 'app' }, triggers, ...spec } },
  );
};

export const sleepInfo = (spec: object = {}, status?: object) =>
  object(
    'kube-green.com/v1alpha1',
    'SleepInfo',
    {},
    { spec: { weekdays: '1-5', sleepAt: '20:00', wakeUpAt: '08:00', ...spec }, status },
  );

export function imported(objects: object[], options: Partial<ImportOptions> = {}) {
  const parsed = objects.map((one) => sourceObjectSchema.parse(one));
  const { policies, omissions, steps } = importPolicies(parsed, { kinds: ['Deployment'], now: NOW, ...options });
  return {
    names: policies.map(({ policy }) => policy.metadata.name),
    specs: policies.map(({ policy }) => policy.spec),
    omitted: omissions.map(({ object: name, message }) => `${name}: ${message}`),
    steps,
  };
}

export const asksAt = (spec: Policy['spec'], at: string) => calendarAt(spec, Date.parse(at)).open.map(({ ask }) => ask);

/** For each instant, in order, whether some window is open and none of them is `awake`. */
export function heldAt(spec: Policy['spec'] | undefined, instants: number[]) {
  const changes = spec ? transitions(spec, instants[0]!, instants.at(-1)! + 1) : [];
  return instants.map((instant) => {
    const open = changes.findLast(({ at }) => at <= instant)?.open ?? [];
    return open.length > 0 && !open.some(({ ask }) => ask.awake);
  });
}
