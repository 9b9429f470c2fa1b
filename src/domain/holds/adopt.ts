// Taking over what kube-downscaler has scaled down.
import type { Scalable, Values } from './scalable.ts';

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
  if (shape === 'scaledObject') return original === NOT_PAUSED && isDown(paused) ? unpaused : undefined;
  if (shape === 'cronJob') return values.suspend === 1 ? { suspend: 0 } : undefined;
  if (shape === 'hpa')
    return (values.min ?? 1) < original && original <= (values.max ?? 0) ? { ...values, min: original } : undefined;
  return isDown(values.replicas) && values.replicas < original ? { replicas: original } : undefined;
}

/** Whether the baseline covers what the downscaler recorded. If not, that record is all there is of the true size. */
export function hasTakenOver({ shape, downscaled }: Scalable, baseline: Values): boolean {
  if (downscaled === undefined) return false;
  if (shape === 'scaledObject') return downscaled.original === NOT_PAUSED && baseline.paused === undefined;
  return shape === 'cronJob' || (baseline.replicas ?? baseline.min ?? 0) >= downscaled.original;
}
