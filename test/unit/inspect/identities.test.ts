import { expect, test } from 'vitest';
import { identitiesOfActivities } from '../../../src/client/inspect/identities.ts';

const start = (name: string, more = {}) => ({
  workflowExecutionStartedEventAttributes: { workflowType: { name }, identity: 'starter', ...more },
});
const message = (name: string, identity: string, args = {}) => ({
  workflowExecutionUpdateAcceptedEventAttributes: { acceptedRequest: { meta: { identity }, input: { name, args } } },
});
const refusalOf = (acceptedEventId: number) => ({
  workflowExecutionUpdateCompletedEventAttributes: { acceptedEventId, outcome: { failure: {} } },
});
const pass = (claim = {}) => ({ activityTaskScheduledEventAttributes: { input: { claim } } });
const only = { only: { name: 'web' } };

test.each([
  [
    'a revert takes over, and an extension does not',
    [start('wake'), message('extend', 'a'), pass(), message('revert', 'b'), pass()],
    ['starter', 'b'],
  ],
  ['a refused message does not', [start('resizeHpa'), message('keep', 'a'), refusalOf(1), pass()], ['starter']],
  [
    'one for a single object has only its own pass',
    [start('resizeHpa'), message('revert', 'a', only), pass(only), pass()],
    ['a', 'starter'],
  ],
  [
    'a child acts for its parent',
    [start('wake', { parentWorkflowExecution: { workflowId: 'sale' } }), pass()],
    ['workflow sale'],
  ],
  ['the sweeper acts for nobody', [start('sweep'), pass()], []],
])('whose request a pass carries out: %s', async (_, events, expected) => {
  const numbered = events.map((event, eventId) => ({ ...event, eventId }));
  expect([...(await identitiesOfActivities(numbered, async (payloads) => payloads)).values()]).toEqual(expected);
});
