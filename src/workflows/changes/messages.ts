// The messages that the workflows and their callers share. A workflow checks what it is sent, so that is `unknown` here.
import { defineQuery, defineUpdate } from '@temporalio/workflow';
import type { ChangeResult, ChangeStatus } from '../../domain/changes/change.ts';

export const changeStatusQuery = defineQuery<ChangeStatus, [unknown?]>('status');
export const appliedUpdate = defineUpdate<ChangeResult, [unknown]>('applied');
export const extendUpdate = defineUpdate<ChangeResult, [unknown]>('extend');
export const revertUpdate = defineUpdate<ChangeResult, [unknown]>('revert');
export const keepUpdate = defineUpdate<ChangeResult, [unknown]>('keep');
