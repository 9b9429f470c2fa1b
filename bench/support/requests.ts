import { HELD_LABEL } from '../../src/domain/holds/ledger.ts';
import type { Proxy } from '../../test/support/proxy.ts';

type Request = Proxy['requests'][number];

/** In place of a watch on each kind that nothing uses, the sweeper asks once a minute whether any of it is held. */
export function isSearch({ url, isWatch }: Request): boolean {
  return !isWatch && new URLSearchParams(url.split('?')[1]).get('labelSelector') === HELD_LABEL;
}
