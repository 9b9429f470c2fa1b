import { closest, distance } from 'fastest-levenshtein';

/** The sentence ` Did you mean "x"?` when a candidate is a likely correction of `typed`, else nothing. */
export function didYouMean(typed: string, candidates: readonly string[]): string {
  if (candidates.length === 0 || typed.length > 100) return '';
  const wanted = typed.toLowerCase();
  const lowered = candidates.map((candidate) => candidate.toLowerCase());
  const best = closest(wanted, lowered);
  if (distance(wanted, best) > Math.max(2, Math.floor(wanted.length / 4))) return '';
  return ` Did you mean "${candidates[lowered.indexOf(best)]}"?`;
}
