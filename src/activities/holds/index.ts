import { activityInfo } from '@temporalio/activity';
import { KubetideError, toFailure } from '../../domain/errors.ts';
import { claimOf, type PassMemory, type PassReport, type SentClaim, type Unready } from '../../domain/holds/claim.ts';
import { blindReport } from '../../domain/holds/results.ts';
import { now } from '../../kube/clock.ts';
import { awaitDrift } from '../../kube/holds/drift.ts';
import type { ClusterClaim } from '../../kube/holds/observe.ts';
import { runPass, type BeforeWriting } from '../../kube/holds/pass.ts';
import { awaitReady } from '../../kube/holds/readiness.ts';
import { activity } from '../support/attempt.ts';
import { countdownTo } from './countdown.ts';
import { installOf, type Dependencies, type Trouble } from '../support/dependencies.ts';
import type { WatchActivity } from '../watch/watches.ts';

interface ClaimInput {
  context: string;
  claim: SentClaim;
  memory: PassMemory;
}

export interface PassInput extends ClaimInput {
  /** Reads the API server instead of the caches, and goes ahead of other work. */
  live?: boolean;
  dryRun?: boolean;
}

export interface HoldActivities {
  /** Makes one cluster agree with a claim, or takes a batch of steps towards it. */
  passHolds: (input: PassInput) => Promise<PassReport>;
  /** Returns when another pass is due. */
  watchHolds: WatchActivity<ClaimInput & { fingerprint: string; retryAfter?: number; trouble?: Trouble }, void>;
  awaitReady: (input: ClaimInput & { deadline: number }) => Promise<Unready[]>;
}

/** A pass that could read nothing is tried this often before it says so. */
const BLIND_ATTEMPTS = 3;

export function createHoldActivities(dependencies: Dependencies, beforeWriting?: BeforeWriting): HoldActivities {
  const { clusters, settings, observed, watches } = dependencies;
  const clusterClaimOf = ({ context, claim, memory }: ClaimInput): ClusterClaim => ({
    cluster: clusters.get(context),
    install: installOf(dependencies),
    limits: settings,
    claim: claimOf(claim),
    memory,
  });

  return {
    passHolds: activity(async (input, attempt) => {
      const { live, dryRun, memory } = input;
      const attempts = activityInfo().attempt;
      if (live) clusters.makeWay([input.context]);
      const observe = (report: PassReport): PassReport => {
        if (!dryRun) observed?.pass(input.context, input.claim, report);
        return report;
      };
      try {
        const options = {
          ...attempt,
          ...countdownTo(input.claim.edge, attempt.signal),
          live,
          dryRun,
          beforeWriting,
          isRepeat: attempts > 1,
          priority: live ? ('urgent' as const) : undefined,
        };
        const report = await runPass(clusterClaimOf(input), options);
        const isBlind = live && report.targets.length === 0 && report.problems[0]?.type === 'Unavailable';
        if (isBlind && attempts < BLIND_ATTEMPTS)
          throw new KubetideError('Unavailable', report.problems[0]?.message ?? '');
        return observe(report);
      } catch (error) {
        if (error instanceof KubetideError && attempts >= BLIND_ATTEMPTS)
          return observe(blindReport(toFailure(error), memory));
        throw error;
      }
    }),

    watchHolds: watches.activity(
      async ({ fingerprint, retryAfter = Infinity, trouble, ...input }, { signal }) => {
        // One worker runs this watch, so it alone counts the trouble, and only for as long as the owner stands by it.
        const forget = trouble && observed?.trouble(input.context, trouble);
        await awaitDrift(clusterClaimOf(input), fingerprint, now() + retryAfter, signal).finally(forget);
      },
      () => Promise.resolve(),
    ),

    awaitReady: activity(({ deadline, ...input }, { signal, report }) =>
      awaitReady(clusterClaimOf(input), deadline, signal, (notReady) => report({ notReady })),
    ),
  };
}
