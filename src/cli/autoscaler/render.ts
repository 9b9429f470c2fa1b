import type { LoopStatus } from '../../domain/autoscaler/loop.ts';
import { keyOf } from '../../domain/autoscaler/names.ts';
import type { Autoscaler } from '../../domain/autoscaler/record.ts';
import { currentValue, savedEntry, type AutoscalerStatus } from '../../domain/autoscaler/status.ts';
import { IDLE } from '../../domain/autoscaler/target.ts';
import { formatAmount } from '../../domain/autoscaler/votes.ts';
import { printable, truncate } from '../../domain/text.ts';
import { table, warn } from '../support/output.ts';

/** The blocks under which a target is still read and sampled. */
const MEASURED = ['Delayed', 'NoMetrics', 'BadQuery', 'ScaleFailed'];

export function warnUnlessRunning(loop: LoopStatus | undefined): void {
  if (loop === undefined) warn('nothing is scaled until you run "kubetide autoscaler start"');
  else if (loop.problem !== undefined) warn(`the loop cannot read the autoscalers: ${loop.problem}`);
}

/** A row for each autoscaler, then a line for each that is blocked. */
export function autoscalerTable(autoscalers: readonly Autoscaler[], loop: LoopStatus | undefined): string[] {
  const blocks = new Map(loop?.blocked.map((block) => [block.autoscaler, block]));
  const reasons: string[] = [];
  const rows = autoscalers.map((autoscaler) => {
    const { namespace, name, spec, status, problem } = autoscaler;
    const block = problem === undefined ? blocks.get(keyOf(autoscaler)) : { code: 'Invalid', reason: problem };
    if (block?.reason) reasons.push(printable(`${keyOf(autoscaler)}: ${block.reason}`));
    const target = spec === undefined ? '-' : `${spec.scaleTargetRef.kind}/${spec.scaleTargetRef.name}`;
    // The status of a target that is not being looked at keeps what was last seen, however long ago.
    const isMeasured = block === undefined || MEASURED.includes(block.code);
    const hasSize = isSeen(status) && (isMeasured || (block.code === 'Asleep' && status.TargetRefStatus === 'Asleep'));
    const size = hasSize ? status.CurrentInstance : '-';
    const state = block?.code ?? unblockedState(status, loop);
    return [
      namespace,
      name,
      target,
      readingsOf(autoscaler, isMeasured),
      spec?.minInstance ?? '-',
      spec?.maxInstance ?? '-',
      size,
      state,
    ];
  });
  const head = ['NAMESPACE', 'NAME', 'TARGET', 'METRICS', 'MIN', 'MAX', 'SIZE', 'STATE'];
  return [...table(head, rows), ...(reasons.length === 0 ? [] : ['', ...reasons])];
}

/** Whether a pass has found the target. */
function isSeen({ TargetRefStatus }: AutoscalerStatus): boolean {
  return TargetRefStatus !== 'none';
}

function unblockedState(status: AutoscalerStatus, loop: LoopStatus | undefined): string {
  if (loop === undefined) return 'Stopped';
  if (status.TargetRefStatus === IDLE) return IDLE;
  return isSeen(status) ? 'Active' : 'Pending';
}

/** The saved readings, each over its target. */
function readingsOf({ spec, status }: Autoscaler, isMeasured: boolean): string {
  const readings = spec?.metrics.map((metric, index) => {
    const value = isMeasured ? currentValue(savedEntry(status, metric, index)) : undefined;
    return `${truncate(metric.name, 30)}: ${value === undefined ? '?' : formatAmount(metric, value)}/${formatAmount(metric, metric.target.value)}`;
  });
  return readings?.join(', ') || '-';
}
