// The messages that the workflows and their callers share. A workflow checks what it is sent, so that is `unknown` here.
import { defineQuery, defineSignal } from '@temporalio/workflow';
import type { SweepStatus } from '../../domain/holds/sweep.ts';

export const sweepStatusQuery = defineQuery<SweepStatus, [unknown?]>('status');
export const revisitSignal = defineSignal<[unknown]>('revisit');
