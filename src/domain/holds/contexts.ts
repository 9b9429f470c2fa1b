// Two contexts of one policy may lead to one cluster, and neither their addresses nor their rights reliably say so.
// So each hold lists the contexts that select its object, and a pass speaks only for its own.
import { MINUTE } from '../duration.ts';
import type { Edit } from './edit.ts';
import type { Hold, HoldRequest } from './hold.ts';

/** A context has this long to end its own holds. If it is broken, any other that reaches the object then does. */
const OTHER_CONTEXT_GRACE = MINUTE;

/** The context through which a policy's pass sees an object. */
export interface PassedThrough {
  context: string;
  /** The policy has targets in other contexts as well. */
  hasOtherContexts?: boolean;
}

function otherContextsOf({ via = [], until }: Hold, pass: PassedThrough, now: number): string[] {
  if (!pass.hasOtherContexts || now >= until + OTHER_CONTEXT_GRACE) return [];
  return via.filter((context) => context !== pass.context);
}

/** Whether only other contexts have placed these holds, so that a pass which does not select them has nothing to do. */
export function areLeftToOthers(holds: readonly Hold[], pass: PassedThrough, now: number): boolean {
  const isTheirs = (hold: Hold): boolean =>
    otherContextsOf(hold, pass, now).length > 0 && !hold.via?.includes(pass.context);
  return holds.length > 0 && holds.every(isTheirs);
}

/** A policy's edit of an object that the pass selects. It adds its context to each hold. */
export function joinContexts(edit: Edit, held: readonly Hold[], pass: PassedThrough, now: number): Edit {
  const join = (request: HoldRequest): HoldRequest => {
    const earlier = held.find(({ id, until }) => id === request.id && until > now);
    const others = earlier === undefined ? [] : otherContextsOf(earlier, pass, now);
    const via = [...others, pass.context].toSorted();
    // Their targets may give different orders, so the same one of them always decides.
    return { ...request, via, order: via[0] === pass.context ? request.order : earlier?.order };
  };
  return { ...edit, holds: edit.holds?.map(join) };
}

/** A policy's edit of an object that the pass does not select. A hold stays for as long as another context wants it. */
export function leaveContexts(edit: Edit, held: readonly Hold[], pass: PassedThrough, now: number): Edit {
  if (edit.holds === undefined) return edit;
  const holds = new Map(edit.holds.map((request) => [request.id, request]));
  for (const hold of held) {
    const via = otherContextsOf(hold, pass, now);
    if (via.length > 0 && !holds.has(hold.id)) holds.set(hold.id, { ...hold, via });
  }
  return { ...edit, holds: [...holds.values()] };
}
