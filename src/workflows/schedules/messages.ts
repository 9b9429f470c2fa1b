// The messages that the workflows and their callers share. A workflow checks what it is sent, so that is `unknown` here.
import { defineQuery, defineUpdate } from '@temporalio/workflow';
import type { SchedulesStatus } from '../../domain/schedules/status.ts';

export const schedulesStatusQuery = defineQuery<SchedulesStatus, [unknown?]>('status');
export const configureUpdate = defineUpdate<SchedulesStatus, [unknown]>('configure');
