// The messages that the workflows and their callers share. A workflow checks what it is sent, so that is `unknown` here.
import { defineQuery, defineUpdate } from '@temporalio/workflow';
import type { PolicyStatus } from '../../domain/policies/state.ts';

export const policyStatusQuery = defineQuery<PolicyStatus, [unknown?]>('status');
export const setPolicyUpdate = defineUpdate<PolicyStatus, [unknown]>('setPolicy');
export const pauseUpdate = defineUpdate<PolicyStatus, [unknown]>('pause');
export const resumeUpdate = defineUpdate<PolicyStatus, [unknown]>('resume');
export const removeUpdate = defineUpdate<PolicyStatus, [unknown]>('remove');
