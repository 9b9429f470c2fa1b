import type { Command } from '@commander-js/extra-typings';
import type { AutoscalerExplanation as Explained } from '../../client/autoscaler/index.ts';
import type { Decision } from '../../domain/autoscaler/decision.ts';
import { keyOf } from '../../domain/autoscaler/names.ts';
import { formatDuration } from '../../domain/duration.ts';
import { plural, printable, truncate } from '../../domain/text.ts';
import { withWorker } from '../support/connect.ts';
import { examples, outputOption } from '../support/options.ts';
import { print, table } from '../support/output.ts';
import { localTime, localZone } from '../support/time.ts';
import { namespaceFrom, namespaceOption, oneContextOption, whereFrom } from '../support/where.ts';

export function defineExplain(parent: Command): void {
  parent
    .command('explain')
    .description("Show an autoscaler's readings, votes and delays, and what it decides now")
    .argument('<name>', "the autoscaler's name")
    .addOption(namespaceOption())
    .addOption(oneContextOption())
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide autoscaler explain web -n shop'))
    .action((name, flags) =>
      withWorker(async ({ autoscalers }) => {
        const explained = await autoscalers.explain({ ...whereFrom(flags), namespace: namespaceFrom(flags), name });
        print(explained, flags.output, () => {
          const tables = [votesOf(explained), historyOf(explained)].filter((lines) => lines.length > 0);
          return [...factsOf(explained), ...tables.flatMap((lines) => ['', ...lines])];
        });
      }),
    );
}

function factsOf({ at, autoscaler, target, decision, tolerance, delays, loop }: Explained): string[] {
  const { spec, status } = autoscaler;
  const from = (time: string): string => formatDuration(Math.abs(Date.parse(time) - Date.parse(at)));
  const held = target !== undefined && target.live !== target.size ? `, held at ${target.live}` : '';
  const waits = Object.entries(delays).flatMap(([way, end]) =>
    end ? [`no scale ${way} for ${from(end)} (until ${localTime(end)} ${localZone()})`] : [],
  );
  const direction = status.LastScaleOPeratorType === 'scaleUp' ? 'up' : 'down';
  const facts = {
    Autoscaler: keyOf(autoscaler),
    Target:
      spec && `${spec.scaleTargetRef.kind}/${spec.scaleTargetRef.name}${target ? `, size ${target.size}${held}` : ''}`,
    Bounds:
      spec &&
      `${spec.minInstance} to ${spec.maxInstance}${spec.behavior.scaleToZero ? ', and 0 while there is no work' : ''}, tolerance ${Number((tolerance * 100).toFixed(2))}%`,
    'Last scale':
      status.LastScaleOPeratorType === 'none'
        ? 'none'
        : `${direction} to ${status.DesiredInstance}, ${from(status.LastScaleTime)} ago (${plural(status.ScaleNumber, 'scale')} in all)`,
    Delays: waits.join('; ') || 'none',
    Decision: describe(decision),
    Failure: loop?.block?.code === 'ScaleFailed' ? loop.block.reason : undefined,
    Loop: loop === undefined ? 'not running: nothing is scaled until you run "kubetide autoscaler start"' : undefined,
  };
  return Object.entries(facts).flatMap(([label, text]) => (text ? [`${label}:`.padEnd(13) + printable(text)] : []));
}

function describe(decision: Decision): string {
  if (decision.action === 'scale') return `scale from ${decision.from} to ${decision.to}: ${decision.reason}`;
  const { stabilizing } = decision;
  const delayEnd = decision.action === 'blocked' ? (decision.delayed?.until ?? '') : '';
  if (stabilizing !== undefined && stabilizing.until > delayEnd) {
    return `keep the size until ${localTime(stabilizing.until)} ${localZone()}: the metrics ask for ${stabilizing.to}, but more were needed within the stabilisation window`;
  }
  if (decision.action !== 'blocked') return decision.action === 'stay' ? 'keep the size' : 'wait for readings';
  if (decision.delayed !== undefined) return `scale to ${decision.delayed.to} when the delay ends`;
  return `blocked (${decision.code}): ${decision.reason}`;
}

function votesOf({ at, decision: { votes } }: Explained): string[] {
  const rows = votes.map(({ metric, vote, reason, reading }) => [
    truncate(metric, 40),
    vote,
    reading === undefined ? '-' : formatDuration(Date.parse(at) - Date.parse(reading.at)),
    reason,
  ]);
  return rows.length === 0 ? [] : table(['METRIC', 'VOTE', 'AGE', 'READING'], rows);
}

function historyOf({ loop }: Explained): string[] {
  const rows = (loop?.recent ?? []).map((one) => [
    localTime(one.at),
    `${one.from} to ${one.to}`,
    one.outcome,
    one.outcome === 'scaled' ? one.reason : one.cause,
  ]);
  return rows.length === 0 ? [] : table(['DECIDED', 'SIZE', 'OUTCOME', 'WHY'], rows);
}
