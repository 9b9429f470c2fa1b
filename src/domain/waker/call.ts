// Decides what happens next to one connection.
import { TIMES } from './limits.ts';
import type { Opening } from './opening.ts';
import type { Probe } from './probes.ts';

export interface CallFacts {
  opening: Opening;
  probe?: Probe;
  /** Milliseconds since it was accepted. */
  age: number;
  /** The caller has closed its side. */
  hasEnded: boolean;
  clientSpeaksFirst: boolean;
  /** It came within the limits of held connections. */
  hasPlace: boolean;
  hasBackend: boolean;
  maxWait: number;
}

/** Why a caller is sent away. */
export type Refusal = 'full' | 'timedOut' | 'tooLarge' | 'notStarted' | 'spent' | 'unavailable';

/** `listen` waits for more bytes. Only `page` and `hold` wake anything. */
export type CallStep = 'forward' | 'listen' | 'drop' | 'page' | 'hold' | Probe | Refusal;

export function nextCallStep(facts: CallFacts): CallStep {
  const { opening, probe, age, hasPlace, maxWait } = facts;
  // An HTTP client that hangs up has given up, and may send its request again. To deliver it now could run it twice.
  if (facts.hasEnded && opening.type !== 'opaque') return 'drop';
  if (age >= maxWait) return 'timedOut';
  if (facts.hasBackend) return 'forward';
  if (opening.type === 'tooLarge') return 'tooLarge';
  if (probe !== undefined) return probe;
  if (opening.type === 'http' && opening.head.isNavigation) return 'page';

  const isIncomplete = opening.type === 'unclear' || opening.type === 'partial';
  if (isIncomplete && age < TIMES.silence) return 'listen';
  if (!hasPlace) return 'full';
  if (opening.type === 'partial' || (isIncomplete && facts.clientSpeaksFirst))
    return age < TIMES.head ? 'listen' : 'drop';
  return 'hold';
}
