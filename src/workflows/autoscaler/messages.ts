// The messages that the workflows and their callers share. A workflow checks what it is sent, so that is `unknown` here.
import { defineQuery, defineUpdate } from '@temporalio/workflow';
import type { LoopStatus } from '../../domain/autoscaler/loop.ts';

export const loopStatusQuery = defineQuery<LoopStatus, [unknown?]>('status');
export const configureUpdate = defineUpdate<LoopStatus, [unknown]>('configure');
