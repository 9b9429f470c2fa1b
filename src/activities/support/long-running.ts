// For the activities of workflows that run until they are stopped.
import { Context } from '@temporalio/activity';
import type { WorkflowHandle } from '@temporalio/client';
import { KubetideError } from '../../domain/errors.ts';

/** The run that called the current activity. */
export function ownWorkflow(): WorkflowHandle {
  const { client, info } = Context.current();
  return client.workflow.getHandle(info.workflowExecution?.workflowId ?? '', info.workflowExecution?.runId);
}

/** Missing rights, namespaces and settings get put right, and nobody starts the workflow again when they are. */
export function retryAnyway(error: unknown): never {
  if (!(error instanceof KubetideError)) throw error;
  throw new KubetideError(error.type, error.message, { retryable: true });
}
