import { writeFileSync } from 'node:fs';
import { historyToJSON } from '@temporalio/common/proto-utils';
import type { Kubetide } from '../../src/client/kubetide.ts';

/**
 * With RECORD_HISTORIES=1, stores a run's history for test/unit/replay.test.ts. Without `runId`, the latest run's.
 * A stored history stands for workflows that users have running, so it is never overwritten: record under a new name.
 */
export async function recordHistory(client: Kubetide, name: string, workflowId: string, runId?: string) {
  if (process.env['RECORD_HISTORIES'] !== '1') return;
  const history = await client.workflows.temporal.workflow.getHandle(workflowId, runId).fetchHistory();
  // The identities name the machine that recorded it, and stack traces its folders.
  const anonymous = (key: string, value: unknown) => {
    if (key === 'stackTrace' || key === 'workerInstanceKey') return undefined;
    if (key === 'identity') return 'recorder';
    return typeof value === 'string' && /^\d+@/.test(value) ? 'recorder' : value;
  };
  const json = JSON.stringify({ workflowId, history: JSON.parse(historyToJSON(history), anonymous) });
  try {
    writeFileSync(new URL(`../fixtures/histories/${name}.json`, import.meta.url), `${json}\n`, { flag: 'wx' });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
}

/** The same for the latest completed workflow of a type whose ids are random. */
export async function recordLatest(client: Kubetide, type: string) {
  if (process.env['RECORD_HISTORIES'] !== '1') return;
  const query = `WorkflowType = '${type}' AND ExecutionStatus = 'Completed'`;
  for await (const { workflowId } of client.workflows.temporal.workflow.list({ query })) {
    return recordHistory(client, type.replace(/[A-Z]/g, '-$&').toLowerCase(), workflowId);
  }
}
