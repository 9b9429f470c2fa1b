import { KubetideError } from '../errors.ts';

/** Whether text begins as the ids do that kubetide gives to the owners of holds. */
export function isOwnHoldId(text: string): boolean {
  return /^(resize|scale|wake|policy)\//.test(text);
}

/** False for an object's `KIND/NAME`. kubetide's ids are like `resize/search/1a2b3c4d`, but a program may choose any. */
export function mayBeHoldId(text: string): boolean {
  return isOwnHoldId(text) || (text !== '' && text.split('/').length !== 2);
}

/** For text under which nothing was found: unless it looks like an id, it is more likely a name without its kind. */
export function refuseUnlessId(text: string): void {
  if (isOwnHoldId(text)) return;
  throw new KubetideError(
    'InvalidInput',
    `${JSON.stringify(text)} is neither a hold's id nor KIND/NAME, such as deploy/web`,
  );
}
