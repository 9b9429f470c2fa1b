// Makes a process's clock wrong: NODE_OPTIONS=--import=THIS_FILE CLOCK_SHIFT_MS=45000. Negative is behind.
import { createRequire } from 'node:module';

const shift = Number(process.env.CLOCK_SHIFT_MS ?? 0);
const RealDate = Date;
const now = () => RealDate.now() + shift;

globalThis.Date = new Proxy(RealDate, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length === 0 ? [now()] : args, newTarget),
  get: (target, key) => (key === 'now' ? now : Reflect.get(target, key)),
});

// Temporal's SDK stamps log lines by this clock, and holds each back until `Date` has passed its stamp.
const { native } = createRequire(import.meta.url)('@temporalio/core-bridge');
const { getTimeOfDay } = native;
native.getTimeOfDay = () => getTimeOfDay() + BigInt(shift) * 1_000_000n;
