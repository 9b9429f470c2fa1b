// The rules for other people's changes: which size must come back after the last hold.

/** A write of the suite's own, and the version of the object that it replaced. */
export interface Write {
  how: 'deploy' | 'scale';
  to: number;
  from: number;
  /** kubetide's label on that version, which changes whenever kubetide records anything. */
  label: string | undefined;
  /** A resize to zero may be held, which is not sleep. */
  mayBeResizedToZero: boolean;
  /** That version was up during a sleep, so a scale to zero only sends it back to sleep. */
  isWoken: boolean;
}

/** The baseline of one field. It has more than one allowed value only where the rules leave the answer open. */
export class Baseline {
  allowed: number[];
  /** The last write, and how things stood when kubetide last recorded the object before it. */
  #last?: { label: string; to: number; held: number; allowed: number[] };
  #wasWokenByHand = false;

  constructor(value: number) {
    this.allowed = [value];
  }

  record({ how, to, from, label, mayBeResizedToZero, isWoken }: Write) {
    if (label === undefined) {
      [this.allowed, this.#last, this.#wasWokenByHand] = [[to], undefined, false];
      return;
    }
    // Of several writes that kubetide had no chance to see, only the last counts.
    const isUnseen = this.#last?.label === label && this.#last.to === from;
    const { held, allowed } = isUnseen ? this.#last! : { held: from, allowed: this.allowed };
    this.#last = { label, to, held, allowed };

    if (to === held || (how === 'scale' && to === 0 && isWoken)) this.allowed = allowed;
    // Two managers now share the field, and either may be taken for its writer.
    else if (to === from) this.allowed = [...this.allowed, to];
    else if (how === 'deploy') this.allowed = [to];
    else if (held === 0) {
      const isSurelyAsleep = !mayBeResizedToZero && !allowed.includes(0);
      this.allowed = isSurelyAsleep ? allowed : [...allowed, to];
      this.#wasWokenByHand = true;
    } else this.allowed = this.#wasWokenByHand ? [...allowed, to] : [to];
    this.allowed = [...new Set(this.allowed)];
  }
}
