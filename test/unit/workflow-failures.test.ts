import { ActivityFailure, ApplicationFailure, TimeoutFailure } from '@temporalio/workflow';
import { expect, test } from 'vitest';
import { failureOf } from '../../src/workflows/support/failures.ts';

test.each([
  [new TimeoutFailure('activity ScheduleToStart timeout', null, 'SCHEDULE_TO_START'), 'Unavailable', /^no worker/],
  [new TimeoutFailure('activity Heartbeat timeout', null, 'HEARTBEAT'), 'Unavailable', /Heartbeat timeout/],
  [ApplicationFailure.nonRetryable('may not patch', 'Forbidden'), 'Forbidden', /^may not patch$/],
])('an activity that ends with %s is %s', (cause, type, message) => {
  const failure = new ActivityFailure('Activity task failed', 'passHolds', '1', 'TIMEOUT', undefined, cause);
  expect(failureOf(failure)).toEqual({ type, message: expect.stringMatching(message) });
});
