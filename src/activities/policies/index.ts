import { setTimeout as delay } from 'node:timers/promises';
import * as z from 'zod';
import { checkChannelName } from '../../adapters/webhooks/channels.ts';
import { attributionFields, type Attribution } from '../../domain/attribution.ts';
import { calendarAt } from '../../domain/calendar/calendar.ts';
import { checkCalendar } from '../../domain/calendar/check.ts';
import { formatInstant } from '../../domain/calendar/zone.ts';
import { shortHash } from '../../domain/hash.ts';
import { admitPolicy, fromHome, placeTargets, usesGlobs } from '../../domain/policies/placement.ts';
import { parsePolicy, type Policy } from '../../domain/policies/schema.ts';
import type { Evaluation } from '../../domain/policies/state.ts';
import { autoRisesAt } from '../../domain/readiness/rises.ts';
import { fields, validate } from '../../domain/validate.ts';
import { activity } from '../support/attempt.ts';
import type { Dependencies } from '../support/dependencies.ts';
import type { WatchActivity } from '../watch/watches.ts';

export interface PolicyActivities {
  /** Checks `{policy, keepSet?, by?, reason?}` against the schema, the calendar and the worker's limits. */
  admitPolicy: (input: {
    message: unknown;
    home?: string;
  }) => Promise<Attribution & { policy: Policy; home?: string; keepSet?: boolean }>;
  /** Time zones and kubeconfigs differ between workers, so a workflow learns of both only through its history. */
  readMoment: (input: { policy: Policy; now: number; home?: string; others: string[] }) => Promise<Evaluation>;
  /** Returns when the worker's contexts have changed. */
  watchDirectory: WatchActivity<{ hash: string }, void>;
}

const inputSchema = fields({ policy: z.unknown(), keepSet: z.boolean().optional(), ...attributionFields });

export function createPolicyActivities({ clusters, settings, watches }: Dependencies): PolicyActivities {
  const directoryHash = (): string => shortHash(JSON.stringify(clusters.directory()));
  return {
    admitPolicy: activity(({ message, home: earlier }) => {
      const { policy: manifest, keepSet, by, reason } = validate(inputSchema, message);
      const policy = parsePolicy(manifest);
      checkCalendar(policy);
      checkChannelName(settings, policy.spec.notify);
      const directory = fromHome(clusters.directory(), earlier);
      admitPolicy(policy, settings, directory, Date.now());
      return { policy, keepSet, by, reason, home: directory.current };
    }),

    readMoment: activity(({ policy: { spec }, now, home, others }) => {
      const { open, nextChange: at } = calendarAt(spec, now);
      const next =
        at === null
          ? null
          : {
              at,
              windows: calendarAt(spec, at).open.map(({ name }) => name),
              localTime: formatInstant(at, spec.timeZone),
            };
      const directory = { ...clusters.directory(), current: home };
      const { placements, problems } = placeTargets(spec.targets, directory);
      return {
        open,
        next,
        autoRises: autoRisesAt(spec, open, now),
        placements,
        contextCount: placements.length,
        others: directory.clusters.filter(({ context }) => others.includes(context)),
        problems,
        directoryHash: usesGlobs(spec.targets) || problems.length > 0 ? directoryHash() : undefined,
      };
    }),

    watchDirectory: watches.activity(
      async ({ hash }, { signal }) => {
        do await delay(2000, undefined, { signal });
        while (directoryHash() === hash);
      },
      () => Promise.resolve(),
    ),
  };
}
