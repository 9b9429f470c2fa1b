// What `extend`, `revert` and `keep` share: finding the hold that the user means.
import type { Command } from '@commander-js/extra-typings';
import type { Kubetide } from '../../client/kubetide.ts';
import { KubetideError } from '../../domain/errors.ts';
import { foundIn } from '../../domain/inspect/explanation.ts';
import { byOption, reasonOption } from '../support/flags.ts';
import { outputOption, type OutputFormat } from '../support/options.ts';
import { contextOption, namespaceFrom, namespaceOption, whereFrom } from '../support/where.ts';

type HoldFlags = {
  context?: string;
  namespace?: string;
  by?: string;
  reason?: string;
  output?: OutputFormat;
};

export function withHoldArgument(command: Command): Command<[string], HoldFlags> {
  return command
    .argument('<hold>', "a hold's id, or the KIND/NAME of an object that has one resize or wake")
    .addOption(contextOption())
    .addOption(namespaceOption())
    .addOption(byOption())
    .addOption(reasonOption())
    .addOption(outputOption());
}

export async function findHoldId(kubetide: Kubetide, text: string, flags: HoldFlags): Promise<string> {
  if (text.startsWith('policy/'))
    throw new KubetideError('InvalidInput', `${text} is a policy: pause or delete it, or wake its targets`);
  if (await kubetide.workflows.isRunning(text)) return text;
  const [kind, name, ...rest] = text.split('/');
  if (!kind || !name || rest.length > 0)
    throw new KubetideError('NotFound', `no hold ${text} is running; "kubetide status" lists them`);

  const targets = foundIn(
    await kubetide.inspect([{ ...whereFrom(flags), namespace: namespaceFrom(flags), kind, name }]),
  );
  // A policy's holds are named after its windows, and a change's after itself.
  const ids = new Set(
    targets.flatMap(({ holds }) => holds.filter(({ id, owner }) => id === owner).map(({ id }) => id)),
  );
  const [id] = ids;
  if (id === undefined)
    throw new KubetideError('NotFound', `${text} has no resize or wake; "kubetide explain ${text}" says what holds it`);
  if (ids.size > 1) throw new KubetideError('Ambiguous', `${text} has several holds; name one: ${[...ids].join(', ')}`);
  return id;
}
