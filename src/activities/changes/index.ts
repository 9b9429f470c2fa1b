import type { Attribution } from '../../domain/attribution.ts';
import { admitChange, endOf } from '../../domain/changes/admit.ts';
import type { Change, ChangeType } from '../../domain/changes/change.ts';
import { attributionSchema, extensionSchema } from '../../domain/changes/input.ts';
import { locate, type Location } from '../../domain/changes/locate.ts';
import { KubetideError } from '../../domain/errors.ts';
import { validate } from '../../domain/validate.ts';
import { activity } from '../support/attempt.ts';
import type { Dependencies } from '../support/dependencies.ts';

export interface ChangeActivities {
  admitChange: (input: {
    type: ChangeType;
    input: unknown;
    now: number;
  }) => Promise<{ change: Change; location: Location }>;
  /** The new end of a hold that now ends at `until`. */
  admitExtension: (input: { message: unknown; until: number; now: number }) => Promise<Attribution & { until: number }>;
  /** Checks a message that says only who and why. `keeping` is given if it would make a resize permanent. */
  admitMessage: (message: unknown, keeping?: { namespace?: string }) => Promise<Attribution>;
}

export function createChangeActivities({ clusters, settings }: Dependencies): ChangeActivities {
  return {
    admitChange: activity(({ type, input, now }) => {
      const { change, where } = admitChange(type, input, settings, now);
      const location = locate(clusters.directory(), where);
      clusters.makeWay(location.clusters.map(({ context }) => context));
      return { change, location };
    }),

    admitExtension: activity(({ message, until: from, now }) => {
      const extension = validate(extensionSchema, message ?? {});
      const until = endOf(extension, from, settings, now);
      if (until === undefined) throw new KubetideError('InvalidInput', 'needs for or until');
      return { until, by: extension.by, reason: extension.reason };
    }),

    admitMessage: activity((message) => validate(attributionSchema, message ?? {})),
  };
}
