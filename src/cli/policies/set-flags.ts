// The flags that `apply` and `plan` share for sets.
import { Option } from '@commander-js/extra-typings';
import { KubetideError } from '../../domain/errors.ts';
import { nameOfFile } from '../../adapters/files/text-file.ts';

export interface SetFlags {
  set?: string;
  prune?: true;
  allowEmpty?: true;
  takeOver?: true;
}

export function allowEmptyOption(): Option<'--allow-empty'> {
  return new Option('--allow-empty', 'with --prune, accept files that hold no policy, which deletes the whole set');
}

export function takeOverOption(): Option<'--take-over'> {
  return new Option('--take-over', 'replace policies of the same name that belong to another set');
}

/** Throws if the flags do not go together, or if the files hold nothing and the flags do not allow that. */
export function checkSetFlags({ set, prune, allowEmpty }: SetFlags, paths: readonly string[], documents: number): void {
  if (set?.trim() === '') throw new KubetideError('InvalidInput', '--set needs a name');
  if (prune && set === undefined)
    throw new KubetideError('InvalidInput', "--prune needs --set, so that it deletes no other team's policies");
  if (allowEmpty && !prune) throw new KubetideError('InvalidInput', '--allow-empty needs --prune');
  if (documents > 0 || allowEmpty) return;
  const hint = prune ? `. To delete every policy of the set ${JSON.stringify(set)}, add --allow-empty.` : '';
  throw new KubetideError('InvalidInput', `${paths.map(nameOfFile).join(', ')}: holds no ScalingPolicy${hint}`);
}
