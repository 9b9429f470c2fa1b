import { InvalidArgumentError, Option, type Command } from '@commander-js/extra-typings';
import type { ChangeTarget } from '../../domain/changes/input.ts';
import { relativeSize, SIZE_FORMS } from '../../domain/changes/relative.ts';
import { OPT_INS, type OptIn } from '../../domain/opt-ins.ts';
import type { Size } from '../../domain/replicas.ts';
import {
  allNamespacesOption,
  byOption,
  durationText,
  instantText,
  reasonOption,
  selectorOption,
} from '../support/flags.ts';
import { viaOption, type Via } from '../resources/via.ts';
import { outputOption, wholeNumber, type OutputFormat } from '../support/options.ts';
import { contextOption, namespaceOption } from '../support/where.ts';

export type ChangeFlags = {
  context?: string;
  namespace?: string;
  allNamespaces?: true;
  selector?: string;
  for?: string;
  until?: string;
  permanent?: true;
  wait?: string | true;
  dryRun?: true;
  yes?: true;
  via?: Via;
  by?: string;
  reason?: string;
  output?: OutputFormat;
};

export const DEFAULT_WAIT = '5m';

/** The flags of `hpa resize`, `scale` and `wake`. */
export function withChangeFlags(command: Command, canBePermanent: boolean): Command<[], ChangeFlags> {
  const timed = command
    .addOption(contextOption())
    .addOption(namespaceOption())
    .addOption(allNamespacesOption())
    .addOption(selectorOption())
    .addOption(new Option('--for <duration>', 'revert after this long').argParser(durationText).conflicts('until'))
    .option('--until <time>', 'revert at this time: 18:00, or 2027-01-04T18:00 with or without an offset', instantText);
  if (canBePermanent) {
    timed.addOption(new Option('--permanent', 'do not revert').conflicts(['for', 'until']));
    timed.option('-y, --yes', 'do not ask before a reduction, or more than a doubling');
  }
  return timed
    .option('--wait [duration]', `wait for Ready pods (default: up to ${DEFAULT_WAIT})`, durationText)
    .option('--dry-run', 'have the API server check the change, and store nothing')
    .addOption(viaOption())
    .addOption(byOption())
    .addOption(reasonOption())
    .addOption(outputOption());
}

/** A flag parser for `4`, `2x`, `150%` and `+5`. */
export function sizeValue(text: string): Size {
  const size = /^\s*\d+\s*$/.test(text) ? wholeNumber(text) : relativeSize(text);
  if (size === undefined) throw new InvalidArgumentError(`It must be ${SIZE_FORMS}.`);
  return size;
}

/** One object goes by its name, and several are `targets`. */
export function naming(
  objects: ReadonlyArray<{ kind?: string; name?: string }>,
): ChangeTarget & { targets?: ChangeTarget[] } {
  const distinct = [...new Map(objects.map((one) => [`${one.kind}/${one.name}`, one])).values()];
  return distinct.length > 1 ? { targets: distinct } : { ...distinct[0] };
}

export function allowOption(): Option<'--allow <hazards>', undefined, undefined, OptIn[]> {
  const description = `also change what is skipped for safety: ${OPT_INS.join(', ')}`;
  return new Option('--allow <hazards>', description).argParser(optIns);
}

function optIns(text: string): OptIn[] {
  return text.split(',').map((word) => {
    const known = OPT_INS.find((optIn) => optIn === word.trim());
    if (known === undefined) throw new InvalidArgumentError(`The choices are ${OPT_INS.join(', ')}.`);
    return known;
  });
}
