// The flags with which `savings` and `plan` take the user's prices.
import { Option, type CommandUnknownOpts } from '@commander-js/extra-typings';
import { parsePrice, type Prices } from '../../domain/savings/prices.ts';
import { parsedBy } from '../support/options.ts';
import { flagOf, variableOf } from '../support/settings.ts';

const PRICED = { cpuPrice: 'one core', memoryPrice: 'one GiB of memory', podPrice: 'one pod, beside its requests,' };

export function addPriceOptions(command: CommandUnknownOpts): void {
  // A variable that is set to nothing gives no price.
  const price = parsedBy((text) => (text === '' ? undefined : parsePrice(text)));
  for (const [key, what] of Object.entries(PRICED)) {
    const option = new Option(`${flagOf(key)} <amount>`, `what ${what} costs for an hour`);
    command.addOption(option.argParser(price).env(variableOf(key)));
  }
  command.addOption(new Option('--currency <name>', 'shown beside amounts, such as EUR').env('KUBETIDE_CURRENCY'));
}

/** Undefined if no price is given. */
export function pricesOf(command: CommandUnknownOpts): Prices | undefined {
  const { cpuPrice, memoryPrice, podPrice, currency } = command.opts();
  const [cpu, memory, pods] = [cpuPrice, memoryPrice, podPrice].map((price) =>
    typeof price === 'number' ? price : undefined,
  );
  if ((cpu ?? memory ?? pods) === undefined) return undefined;
  const name = typeof currency === 'string' ? currency.trim() : '';
  return { pods: pods ?? 0, cpu: cpu ?? 0, memory: memory ?? 0, currency: name || undefined };
}
