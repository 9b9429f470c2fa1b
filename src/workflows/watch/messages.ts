// The messages between a workflow and the workers that run its watches.
import { defineQuery, defineSignal } from '@temporalio/workflow';
import type { Subscriptions, WatchEnd } from '../../domain/watch/subscription.ts';

/** Takes a subscription's id, and how its watch ended. */
export const watchEndedSignal = defineSignal<[unknown, WatchEnd?]>('watchEnded');
/** Takes the ids of the workers that are present. */
export const rollCallSignal = defineSignal<[unknown]>('rollCall');
export const subscriptionsQuery = defineQuery<Subscriptions>('subscriptions');
