// Workflows run this, so it must not load zod.
import { parseDuration } from '../duration.ts';
import { isSleep, type HoldRequest } from '../holds/hold.ts';
import type { WakeOnConnect, WakeRule } from './schema.ts';

/** Attaches a policy's `wakeOnConnect` to a hold that puts to sleep, where the wakers can read it. */
export function withWakeRule(hold: HoldRequest, setting: WakeOnConnect | undefined, maxWake: number): HoldRequest {
  if (setting === undefined || !isSleep(hold)) return hold;
  const { ignore, busy } = setting;
  const rule: WakeRule = {
    for: Math.min(parseDuration(setting.for), maxWake),
    maxWake,
    // Attachments are compared as JSON, so the keys come in one order.
    ignore: ignore && { paths: ignore.paths, userAgents: ignore.userAgents, defaults: ignore.defaults },
    hasQuery: busy === undefined ? undefined : true,
  };
  return { ...hold, attachments: { wakeOnConnect: rule } };
}
