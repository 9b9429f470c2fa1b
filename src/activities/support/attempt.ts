import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import { KubetideError } from '../../domain/errors.ts';
import { synchronizeClock } from './clock.ts';

/** One attempt of an activity. It can be passed wherever the Kubernetes layer takes a `Call`. */
export interface Attempt {
  /** Aborted when the activity is cancelled or the worker stops. */
  signal: AbortSignal;
  /** Throws once Temporal may have handed the activity to another worker, as after a long freeze. */
  beforeSending: () => void;
  /** Goes out with the following heartbeats, and shows in the Temporal UI. */
  report: (progress: unknown) => void;
}

const HEARTBEAT_INTERVAL = 1000;

/**
 * Makes an activity of `work`: it heartbeats while it runs, and a `KubetideError` becomes a Temporal failure of the
 * same type, retried only if it is `retryable`.
 */
export function activity<Input, Output>(
  work: (input: Input, attempt: Attempt) => Output | Promise<Output>,
): (input: Input) => Promise<Output> {
  return async (input) => {
    const context = Context.current();
    const { attempt, finish } = beginAttempt(context);
    try {
      if (!context.info.isLocal) await synchronizeClock(context);
      return await work(input, attempt);
    } catch (error) {
      throw toTemporalFailure(error, context);
    } finally {
      finish();
    }
  };
}

function beginAttempt(context: Context): { attempt: Attempt; finish: () => void } {
  const { startToCloseTimeoutMs, heartbeatTimeoutMs = 0, isLocal } = context.info;
  const heartbeats = heartbeatTimeoutMs > 0 && !isLocal;
  let deadline = Date.now() + (startToCloseTimeoutMs || Infinity);
  let lastBeat = Date.now();
  let progress: unknown = context.info.heartbeatDetails;

  const isOverdue = (): boolean => {
    // The worker holds heartbeats back for up to half the timeout, so Temporal's last may be that much older.
    if (heartbeats && Date.now() - lastBeat > heartbeatTimeoutMs / 2) deadline = 0;
    return Date.now() > deadline;
  };
  const beat = (): void => {
    isOverdue();
    lastBeat = Date.now();
    context.heartbeat(progress);
  };
  const timer = heartbeats ? setInterval(beat, HEARTBEAT_INTERVAL) : undefined;
  const attempt: Attempt = {
    signal: context.cancellationSignal,
    beforeSending: () => {
      if (isOverdue()) throw new AttemptOverdue();
    },
    report: (value) => (progress = value),
  };
  return { attempt, finish: () => clearInterval(timer) };
}

/** Not a `KubetideError`, so that nothing takes it for the failure of one object. */
class AttemptOverdue extends Error {
  constructor() {
    super('this attempt has outlived its deadline');
  }
}

function toTemporalFailure(error: unknown, { cancellationSignal, cancellationDetails }: Context): unknown {
  if (cancellationSignal.aborted) {
    if (cancellationDetails?.cancelRequested) return new CancelledFailure('cancelled');
    const message = 'the worker gave this attempt up';
    return ApplicationFailure.create({ type: 'Unavailable', message, nextRetryDelay: 100 });
  }
  if (error instanceof AttemptOverdue) return ApplicationFailure.retryable(error.message, 'Unavailable');
  if (!(error instanceof KubetideError)) return error;
  return ApplicationFailure.create({ type: error.type, message: error.message, nonRetryable: !error.retryable });
}
