// Taking over what kube-downscaler has scaled down.
import { hasBounds, pauses } from '../kinds/shape.ts';
import { boundsOf, type Scalable, type Values } from './scalable.ts';

/**
 * What both downscalers record for a ScaledObject that had no pause of its own. Any other record is left alone:
 * lifting or keeping a pause by mistake would go unnoticed.
 */
const NOT_PAUSED = -1;

/** The size that the downscaler took away, if the object is still as it left it. */
export function sizeBeforeDownscaler(object: Scalable, namespaceDowntime?: number): Values | undefined {
  const { shape, values, downscaled } = object;
  if (downscaled === undefined || downscaled.original === 0) return undefined;
  const { original, to = namespaceDowntime ?? 0 } = downscaled;
  const isDown = (size: number | undefined): size is number => size === 0 || size === to;
  const { paused, ...unpaused } = values;
  if (pauses(shape)) return original === NOT_PAUSED && isDown(paused) ? unpaused : undefined;
  if (shape.role === 'schedule') return values.suspend === 1 ? { suspend: 0 } : undefined;
  if (values.asleep !== undefined) return isSwitchedOff(object) ? { ...values, asleep: 0 } : undefined;
  const { min, max } = boundsOf(shape, values);
  if (hasBounds(shape)) return min < original && original <= max ? { ...values, min: original } : undefined;
  return isDown(values.replicas) && values.replicas < original ? { ...values, replicas: original } : undefined;
}

/** Whether the baseline covers what the downscaler recorded. If not, that record is all there is of the true size. */
export function hasTakenOver(object: Scalable, baseline: Values): boolean {
  const { shape, downscaled } = object;
  if (downscaled === undefined) return false;
  if (pauses(shape)) return downscaled.original === NOT_PAUSED && baseline.paused === undefined;
  if (baseline.asleep !== undefined) return baseline.asleep === 0 && isSwitchedOff(object);
  return shape.role === 'schedule' || (baseline.replicas ?? baseline.min ?? 0) >= downscaled.original;
}

/** The downscaler has set the very field that the entry sleeps by. A budget's own value is not known from that. */
function isSwitchedOff({ shape, values }: Scalable): boolean {
  return values.asleep === 1 && shape.role !== 'budget';
}
